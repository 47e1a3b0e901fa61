package profile

import (
	"bytes"
	"cmp"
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

	"github.com/schedprobe/schedprobe/internal/diag"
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

// Choose returns the profile that Load returns or, if nameOrPath is empty, all built-in ones.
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
		fix := "give a YAML file, or one of the built-in profiles: " + Names(profiles)
		return nil, &diag.Error{Step: "load profile", Cause: err, Fix: fix}
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return nil, &diag.Error{Step: "load profile", Cause: err, Fix: "give a YAML file"}
	}
	return Parse(nameOrPath, data)
}

// syntaxError takes the line and the text out of an error of the YAML library, which has no type for them.
var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s*)?(?:line ([0-9]+): )?(.*)`)

// Parse reads and checks the text of a file. An unknown key is an error.
func Parse(file string, data []byte) (*Profile, error) {
	p := &Profile{File: file, Text: data}
	err := p.read(data)
	if err == nil {
		return p, nil
	}
	step := "load profile " + file
	if m, ok := errors.AsType[*mistake](err); ok {
		return nil, &diag.Error{Step: fmt.Sprintf("%s:%d", step, m.line), Cause: err}
	}
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		line, text := m[1], m[2]
		if line != "" {
			step += ":" + line
		}
		// The library gives each of several errors a line of its own.
		text = strings.Join(strings.Fields(text), " ")
		cause := errors.New("the file is not valid YAML at or after this point: " + text)
		return nil, &diag.Error{Step: step, Cause: cause, Fix: syntaxFix}
	}
	return nil, &diag.Error{Step: step, Cause: err}
}

const syntaxFix = "indent evenly, with spaces; quote any value that begins with * or holds a colon; " +
	"within {} or [], also quote any value that holds a comma or a bracket"

func (p *Profile) read(data []byte) error {
	if len(data) > maxFile {
		return problem("the file is larger than 1 MiB", "give --profile a YAML file")
	}
	var document, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return problem("the file is empty", "give the profile a name and a list of spans")
	}
	if err != nil {
		return err
	}
	if err := decoder.Decode(&more); err == nil && more.Content[0].ShortTag() != "!!null" {
		return mistakeAt(more.Line, "a second YAML document begins here", "keep one profile in a file")
	}
	root := document.Content[0]
	shapes := shapeChecker{sizes: map[visit]int{}}
	if _, err := shapes.check("the profile", root, reflect.TypeFor[Profile]()); err != nil {
		return err
	}
	if err := p.decode(root); err != nil {
		return err
	}
	if err := p.check(); err != nil {
		return err
	}
	// The text goes into other sentences, so the file's line breaks are not kept.
	p.Vocabulary.NotTried = strings.Join(strings.Fields(p.Vocabulary.NotTried), " ")
	return cmp.Or(p.checkVocabulary(root), p.checkState(root))
}
