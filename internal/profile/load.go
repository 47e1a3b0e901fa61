package profile

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed builtin/*.yaml
var builtin embed.FS

// maxFile is a hundred times the size of a built-in profile.
const maxFile = 1 << 20

// Builtin returns the profiles that are compiled in.
func Builtin() ([]*Profile, error) {
	files, err := fs.Glob(builtin, "builtin/*.yaml")
	if err != nil {
		return nil, err
	}
	profiles := make([]*Profile, len(files))
	for i, file := range files {
		data, err := builtin.ReadFile(file)
		if err == nil {
			profiles[i], err = Parse(file, data)
		}
		if err != nil {
			return nil, err
		}
		profiles[i].File = ""
	}
	return profiles, nil
}

// Names lists profiles for a message.
func Names(profiles []*Profile) string {
	names := make([]string, len(profiles))
	for i, p := range profiles {
		names[i] = p.Name
	}
	return strings.Join(names, ", ")
}

// Choose returns the profile of a name or a file or, for none, the built-in ones.
func Choose(nameOrPath string) ([]*Profile, error) {
	if nameOrPath == "" {
		return Builtin()
	}
	p, err := Load(nameOrPath)
	return []*Profile{p}, err
}

// Load returns the built-in profile of that name, or else reads the file.
func Load(nameOrPath string) (*Profile, error) {
	profiles, err := Builtin()
	if err != nil {
		return nil, err
	}
	for _, p := range profiles {
		if strings.EqualFold(p.Name, nameOrPath) {
			return p, nil
		}
	}
	f, err := os.Open(nameOrPath)
	if err != nil {
		return nil, fmt.Errorf("load profile: %w\ngive a YAML file, or one of the built-in profiles: %s", err, Names(profiles))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("load profile: %w\ngive a YAML file", err)
	}
	return Parse(nameOrPath, data)
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s*)?(?:line ([0-9]+): )?(.*)`)

// Parse reads and checks the text of a file. An unknown key is an error.
func Parse(file string, data []byte) (*Profile, error) {
	p := &Profile{File: file, Text: data}
	err := p.read(data)
	if err == nil {
		return p, nil
	}
	if m, ok := errors.AsType[*mistake](err); ok {
		return nil, fmt.Errorf("load profile %s:%d: %w", file, m.line, err)
	}
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		return nil, fmt.Errorf("load profile %s: from there on it is not YAML: %s\nindent evenly, with spaces; quote a value that begins with * or holds a colon and, within {} or [], one with a comma or a bracket",
			strings.TrimSuffix(file+":"+m[1], ":"), m[2])
	}
	return nil, fmt.Errorf("load profile %s: %w", file, err)
}

func (p *Profile) read(data []byte) error {
	if len(data) > maxFile {
		return errors.New("it is larger than 1 MiB\ngive --profile a YAML file")
	}
	var document, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return errors.New("it is empty\na profile has a name and spans")
	} else if err != nil {
		return err
	}
	if err := decoder.Decode(&more); err == nil && more.Content[0].ShortTag() != "!!null" {
		return mistakeAt(more.Line, "a second document begins here\nkeep one profile in a file")
	}
	root, shapes := document.Content[0], shapeChecker{sizes: map[visit]int{}}
	if _, err := shapes.check("the profile", root, reflect.TypeFor[Profile]()); err != nil {
		return err
	}
	if err := root.Decode(p); err != nil {
		return err
	}
	p.lines = linesOf(root)
	for i, n := range valuesOf(root)["spans"].Content {
		p.Spans[i].Line, p.Spans[i].lines = n.Line, linesOf(n)
	}
	if err := p.check(); err != nil {
		return err
	}
	// The text goes into other sentences, so the file's line breaks are not kept.
	p.Vocabulary.NotTried = strings.Join(strings.Fields(p.Vocabulary.NotTried), " ")
	return p.checkVocabulary(root)
}
