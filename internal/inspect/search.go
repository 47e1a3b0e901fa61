package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A Function is what the author of a profile needs to know of a function in a binary.
type Function struct {
	Name string `json:"name"`
	// Source is empty for a function that is inlined everywhere, and so has no code.
	Source string `json:"source,omitempty"`
	// Signature is without the receiver, and empty where the binary does not give it.
	Signature string `json:"signature,omitempty"`
	// Layout has the sizes of the first arguments, the receiver among them.
	Layout    string   `json:"layout,omitempty"`
	InlinedIn []string `json:"inlinedIn,omitempty"`
	// Calls leaves out the runtime's functions.
	Calls []string `json:"calls,omitempty"`
}

// Functions is the answer to a search for functions. Its String is the text for a terminal.
type Functions []Function

// maxFound bounds the results of a search, and so the time that it takes.
const maxFound = 2000

// matching returns the names that a pattern selects or, if there are none, those
// that hold its text in any letter case.
func matching(what, pattern string, names []string) ([]string, error) {
	found := filter(names, gobin.NewPattern(pattern).Matches)
	if len(found) == 0 {
		anywhere := gobin.NewPattern("*" + strings.ToLower(pattern) + "*")
		found = filter(names, func(name string) bool { return anywhere.Matches(strings.ToLower(name)) })
	}
	if len(found) > maxFound {
		cause := fmt.Errorf("%d %ss match %q, and the limit is %d", len(found), what, pattern, maxFound)
		return nil, diag.WithFix(cause, "give more of the name, such as its package")
	}
	if len(found) > 0 {
		return found, nil
	}
	fix := "give a part of its name; a * stands for any text"
	if nearest := profile.Nearest(pattern, names); nearest != "" {
		fix = "did you mean " + nearest + "?"
	}
	return nil, diag.WithFix(fmt.Errorf("no %s matches %q", what, pattern), fix)
}

func filter(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}

// FindFunctions lists the functions that match, including those that exist only inlined.
func FindFunctions(f *gobin.File, pattern string) (found Functions, _ error) {
	inlined, err := f.InlinedNames()
	if err != nil {
		return nil, err
	}
	all := map[string]bool{}
	for _, name := range inlined {
		all[name] = true
	}
	for _, fn := range f.Funcs(func(string) bool { return true }) {
		all[fn.Name] = all[fn.Name] || !f.IsWrapper(fn)
	}
	maps.DeleteFunc(all, func(_ string, hasSource bool) bool { return !hasSource })
	names, err := matching("function", pattern, slices.Sorted(maps.Keys(all)))
	for _, name := range names {
		found = append(found, describeFunction(f, name))
	}
	return found, err
}

// describeFunction leaves out what cannot be read.
func describeFunction(f *gobin.File, name string) Function {
	out := Function{Name: name}
	hosts, _ := f.InlinedIn(gobin.Exactly(name))
	for _, host := range hosts {
		out.InlinedIn = append(out.InlinedIn, host.Name)
	}
	fn, ok := f.Lookup(name)
	if !ok {
		return out
	}
	if calls, err := f.Source(fn, fn.Entry); err == nil {
		out.Source = fmt.Sprintf("%s:%d", calls[len(calls)-1].File, calls[len(calls)-1].Line)
	}
	if sig, err := f.Signature(fn); err == nil {
		if fn.Receiver() != "" && len(sig.Params) > 0 {
			sig.Params = sig.Params[1:]
		}
		out.Signature = sig.String()
	}
	out.Layout, _ = f.ArgLayout(fn)
	out.Calls, _ = f.Callees(fn)
	out.Calls = slices.DeleteFunc(out.Calls, func(name string) bool {
		return strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "internal/")
	})
	return out
}

// A Type is a named type, as its descriptor has it.
type Type struct {
	Name   string  `json:"name"`
	Kind   string  `json:"kind"`
	Size   int     `json:"size"`
	Fields []Field `json:"fields,omitempty"`
}

// A Field is a field of a struct Type. Its offset is in bytes.
type Field struct {
	Name     string `json:"name"`
	Offset   int    `json:"offset"`
	Type     string `json:"type"`
	Embedded bool   `json:"embedded,omitempty"`
}

// Types is the answer to a search for types. Its String is the text for a terminal.
type Types []Type

// FindTypes lists the types that match.
func FindTypes(f *gobin.File, pattern string) (found Types, _ error) {
	all, err := f.TypeNames()
	if err != nil {
		return nil, err
	}
	names, err := matching("type", strings.TrimPrefix(pattern, "*"), all)
	for _, name := range names {
		t, _, unreadable := f.NamedType(name)
		if unreadable != nil {
			found = append(found, Type{Name: name, Kind: "ambiguous"})
			continue
		}
		out := Type{Name: name, Kind: t.Kind.String(), Size: t.Size}
		if t.Kind == reflect.Struct {
			fields, damaged := t.Fields()
			for _, field := range fields {
				out.Fields = append(out.Fields, Field{field.Name, field.Offset, field.Type.Name, field.Embedded})
			}
			err = cmp.Or(err, damaged)
		}
		found = append(found, out)
	}
	return found, err
}
