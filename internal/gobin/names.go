package gobin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// A Pattern selects names. A * stands for any text, unless it follows an opening
// parenthesis, and [...] for the shapes that a generic function is compiled for.
type Pattern struct {
	text     string
	wildcard *regexp.Regexp // This is nil if the text has no wildcard.
}

var wildcards = strings.NewReplacer(`\(\*`, `\(\*`, `\*`, `.*`, `\[\.\.\.\]`, `\[go\.shape\..*\]`)

// NewPattern returns the pattern of a text.
func NewPattern(text string) Pattern {
	p := Pattern{text: text}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, "?"))
	if expanded := wildcards.Replace(quoted); expanded != quoted {
		p.wildcard, _ = regexp.Compile("^" + expanded + "$") // A pattern that is too long matches only itself.
	}
	return p
}

// Exactly returns a pattern that matches one name, even if the name holds a *.
func Exactly(name string) Pattern { return Pattern{text: unescape(name)} }

// Matches reports whether the pattern selects a name.
func (p Pattern) Matches(name string) bool {
	name = unescape(name)
	return name == p.text || p.wildcard != nil && p.wildcard.MatchString(name)
}

// unescape undoes what the compiler does to a dot in the last part of an import path.
func unescape(name string) string { return strings.ReplaceAll(name, "%2e", ".") }

// Funcs returns the functions whose name is accepted, in order of address.
func (f *File) Funcs(accept func(name string) bool) []Func {
	var funcs []Func
	for i := range f.funcs.count {
		if accept(f.funcs.name(i)) {
			funcs = append(funcs, f.funcs.function(i))
		}
	}
	return funcs
}

// Match returns the functions that a pattern selects. A wildcard passes over the
// wrappers that the compiler writes, each of which only leads to another function.
func (f *File) Match(p Pattern) []Func {
	if p.wildcard != nil {
		return slices.DeleteFunc(f.Funcs(p.Matches), f.IsWrapper)
	}
	if fn, ok := f.Lookup(p.text); ok {
		return []Func{fn}
	}
	return nil
}

// IsWrapper reports whether the compiler generated a function, which then has no source.
func (f *File) IsWrapper(fn Func) bool { return f.funcs.position(fn.index, fn.Entry).File == generated }

// Lookup returns the function of a name. Where an ABI wrapper shares the name,
// it returns the body, which is the one that does not call the other.
func (f *File) Lookup(name string) (Func, bool) {
	if f.byName == nil {
		f.byName = make(map[string][]int32, f.funcs.count)
		for i := range f.funcs.count {
			name := unescape(f.funcs.name(i))
			f.byName[name] = append(f.byName[name], int32(i))
		}
	}
	funcs := f.funcs.functions(f.byName[unescape(name)])
	if len(funcs) == 2 {
		for i, wrapper := range funcs {
			body := funcs[1-i]
			code, err := f.Code(wrapper)
			if err == nil && slices.ContainsFunc(code.Insts, func(i insn.Inst) bool { return i.Target == body.Entry }) {
				return body, true
			}
		}
	}
	if len(funcs) != 1 {
		return Func{}, false
	}
	return funcs[0], true
}

func (t *funcTable) functions(indexes []int32) (funcs []Func) {
	for _, i := range indexes {
		funcs = append(funcs, t.function(int(i)))
	}
	return funcs
}

// withoutShapes cuts out what is in brackets, which may hold any other name.
func withoutShapes(name string) string {
	if open, end := strings.Index(name, "["), strings.LastIndex(name, "]"); open >= 0 && end > open {
		return name[:open] + name[end+1:]
	}
	return name
}

// splitName cuts a function's name after its import path.
func splitName(name string) (path, rest string) {
	name = withoutShapes(name)
	slash := strings.LastIndex(name, "/") + 1
	base, rest, _ := strings.Cut(name[slash:], ".")
	return unescape(name[:slash] + base), rest
}

// Package returns the import path of the function.
func (fn Func) Package() string {
	path, _ := splitName(fn.Name)
	return path
}

var (
	method   = regexp.MustCompile(`^(?:\((\*)([^.()]+)\)|([^.()]+))\.[^.()-]+$`)
	numbered = regexp.MustCompile(`\.(func|gowrap|deferwrap)?[0-9]+$`)
)

// IsClosure reports whether the function is known only by its number within another.
func (fn Func) IsClosure() bool { return numbered.MatchString(fn.Name) }

// IsGeneric reports whether the function serves every type of some shape.
func (fn Func) IsGeneric() bool { return strings.Contains(fn.Name, "[go.shape.") }

// Receiver returns the name of a method's receiver type, or "".
func (fn Func) Receiver() string {
	path, rest := splitName(fn.Name)
	m := method.FindStringSubmatch(rest)
	if m == nil || fn.IsClosure() {
		return ""
	}
	return m[1] + path + "." + m[2] + m[3]
}
