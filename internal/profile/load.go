package profile

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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
			profiles[i], err = Parse(data)
		}
		if err != nil {
			return nil, fmt.Errorf("profile %s: %w", file, err)
		}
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
		return nil, fmt.Errorf("load profile: %w", err)
	}
	p, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("load profile %s: %w", nameOrPath, err)
	}
	return p, nil
}

// Parse reads and checks a profile. An unknown key is an error.
func Parse(data []byte) (*Profile, error) {
	if len(data) > maxFile {
		return nil, errors.New("it is larger than 1 MiB")
	}
	d := yaml.NewDecoder(bytes.NewReader(data))
	d.KnownFields(true)
	var p Profile
	if err := d.Decode(&p); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return &p, nil
}
