package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// repeatable is the one flag that takes a list.
const repeatable = "match"

// fromEnvironment sets the flags that were not given from their variables.
func fromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		if err == nil && !f.Changed {
			err = setFromVariable(f)
		}
	})
	return err
}

func setFromVariable(f *pflag.Flag) error {
	name := "SCHEDPROBE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return nil
	}
	values := []string{text}
	if f.Name == repeatable {
		values = strings.Split(text, ";")
	}
	if err := set(f, values); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

func set(f *pflag.Flag, values []string) error {
	for _, text := range values {
		err := f.Value.Set(text)
		if err != nil && f.Value.Type() == "bool" {
			err = errors.New("choose true or false")
		}
		if err != nil {
			return badValue(f.Name, text, err)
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
		return &diag.Error{Step: "read the settings", Cause: err, Fix: "give --config a YAML file"}
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return &diag.Error{Step: "read " + path, Cause: err, Fix: shape}
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return nil
	}
	root, seen := document.Content[0], map[*pflag.Flag]bool{}
	if root.Kind != yaml.MappingNode {
		return &diag.Error{Step: "read " + path, Cause: errors.New("it has no keys"), Fix: shape}
	}
	for i := 0; i < len(root.Content); i += 2 {
		if err := setFromKey(flags, seen, root.Content[i].Value, root.Content[i+1]); err != nil {
			return fmt.Errorf("read %s:%d: %w", path, root.Content[i].Line, err)
		}
	}
	return nil
}

// setFromKey sets a flag from one key of the file, unless the flag was given. seen holds the keys so far.
func setFromKey(flags *pflag.FlagSet, seen map[*pflag.Flag]bool, key string, node *yaml.Node) error {
	f := flags.Lookup(strings.ToLower(key))
	if f == nil || f.Name == "config" || f.Name == "help" {
		return unknownKey(flags, key)
	}
	if seen[f] {
		return diag.WithFix(fmt.Errorf("%s is set twice", f.Name), "keep one; match takes a list")
	}
	seen[f] = true
	values := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		err := node.Decode(&values)
		if err != nil || f.Name != repeatable {
			const fix = "give it as on the command line; match may be a list of such values"
			return diag.WithFix(fmt.Errorf("%s is a list or a map", f.Name), fix)
		}
	}
	if f.Changed {
		return nil
	}
	return set(f, values)
}

func unknownKey(flags *pflag.FlagSet, key string) error {
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	fix := "see probe agent --help"
	if nearest := profile.Nearest(key, names); nearest != "" && !strings.EqualFold(nearest, key) {
		fix = "did you mean " + nearest + "?"
	}
	return diag.WithFix(fmt.Errorf("%q is no setting", key), fix)
}
