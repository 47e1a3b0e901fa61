package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/schedprobe/schedprobe/internal/profile"
)

// repeatable is the one flag that takes a list.
const repeatable = "match"

// fromEnvironment sets the flags that were not given from their variables.
func fromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "SCHEDPROBE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		values := []string{strings.TrimSpace(os.Getenv(name))}
		if f.Changed || values[0] == "" || err != nil {
			return
		}
		if f.Name == repeatable {
			values = strings.Split(values[0], ";")
		}
		if err = set(f, values); err != nil {
			err = fmt.Errorf("read %s: %w", name, err)
		}
	})
	return err
}

func set(f *pflag.Flag, values []string) error {
	for _, text := range values {
		err := f.Value.Set(text)
		if err != nil && f.Value.Type() == "bool" {
			err = errors.New("choose true or false")
		}
		if err != nil {
			return fmt.Errorf("%s cannot be %q\n%w", f.Name, text, err)
		}
	}
	f.Changed = true
	return nil
}

// maxSmallFile is far above any file of settings, and any token.
const maxSmallFile = 64 << 10

func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSmallFile+1))
	if len(text) > maxSmallFile {
		err = fmt.Errorf("%s is larger than %d KiB", path, maxSmallFile>>10)
	}
	return text, err
}

// fromFile sets the flags that are still not given from YAML, whose keys are their names.
func fromFile(flags *pflag.FlagSet, path string) error {
	const shape = "write one flag on each line, without its dashes, such as slow: 100ms"
	text, err := readSmall(path)
	if err != nil {
		return fmt.Errorf("read the settings: %w\ngive --config a YAML file", err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return fmt.Errorf("read %s: %w\n%s", path, err, shape)
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return nil
	}
	root, seen := document.Content[0], map[*pflag.Flag]bool{}
	if root.Kind != yaml.MappingNode {
		return fmt.Errorf("read %s: it has no keys\n%s", path, shape)
	}
	for i := 0; i < len(root.Content); i += 2 {
		if err := setting(flags, seen, root.Content[i].Value, root.Content[i+1]); err != nil {
			return fmt.Errorf("read %s:%d: %w", path, root.Content[i].Line, err)
		}
	}
	return nil
}

func setting(flags *pflag.FlagSet, seen map[*pflag.Flag]bool, key string, node *yaml.Node) error {
	f := flags.Lookup(strings.ToLower(key))
	if f == nil || f.Name == "config" || f.Name == "help" {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if nearest := profile.Nearest(key, names); nearest != "" && f == nil {
			return fmt.Errorf("%q is no setting\ndid you mean %s?", key, nearest)
		}
		return fmt.Errorf("%q is no setting\nsee probe agent --help", key)
	}
	values := []string{node.Value}
	switch {
	case seen[f]:
		return fmt.Errorf("%s is set twice\nkeep one; match takes a list", f.Name)
	case node.Kind != yaml.ScalarNode && (f.Name != repeatable || node.Decode(&values) != nil):
		return fmt.Errorf("%s is a list or a map\ngive it as on the command line; match may be a list of such values", f.Name)
	}
	if seen[f] = true; f.Changed {
		return nil
	}
	return set(f, values)
}
