package plan

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"strconv"
	"strings"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A typeFinder turns the types that a profile writes into those of a binary.
type typeFinder struct {
	file    *gobin.File
	profile *profile.Profile
	// steps counts the work on one type, whose names may refer to each other.
	steps int
}

const maxTypeSteps = 1000

var predeclared = func() map[string]*gobin.Type {
	all := map[string]*gobin.Type{
		"any":            gobin.Plain("any", reflect.Interface, 0),
		"error":          gobin.Plain("error", reflect.Interface, 0),
		"unsafe.Pointer": gobin.Plain("unsafe.Pointer", reflect.UnsafePointer, 0),
	}
	all["error"].HasMethods = true
	sizes := types.SizesFor("gc", "amd64") // The sizes are the same on arm64.
	for kind := reflect.Bool; kind <= reflect.String; kind++ {
		if basic, ok := types.Universe.Lookup(kind.String()).(*types.TypeName); ok {
			all[basic.Name()] = gobin.Plain(basic.Name(), kind, int(sizes.Sizeof(basic.Type())))
		}
	}
	all["byte"], all["rune"] = all["uint8"], all["int32"]
	return all
}()

// find returns the type of an expression. What the binary does not describe is
// of an unknown type, which is an error only where its layout matters.
func (f typeFinder) find(e ast.Expr) *gobin.Type { return f.typeOf(e) }

func (f *typeFinder) typeOf(e ast.Expr) *gobin.Type {
	text := types.ExprString(e)
	f.steps++
	if f.steps > maxTypeSteps {
		return gobin.Unknown(text, fmt.Errorf("the type %s is nested too deeply, or refers to itself", text))
	}
	if t := predeclared[text]; t != nil {
		return t
	}
	switch e := e.(type) {
	case *ast.Ident:
		return f.alias(e.Name)
	case *ast.SelectorExpr:
		return f.named(f.profile.Qualify(text))
	case *ast.ParenExpr:
		return f.typeOf(e.X)
	case *ast.StarExpr:
		return gobin.PointerTo(f.typeOf(e.X))
	case *ast.Ellipsis:
		return gobin.SliceOf(f.typeOf(e.Elt))
	case *ast.ArrayType:
		if e.Len == nil {
			return gobin.SliceOf(f.typeOf(e.Elt))
		}
		if n, err := strconv.ParseUint(types.ExprString(e.Len), 0, 16); err == nil {
			return gobin.ArrayOf(int(n), f.typeOf(e.Elt))
		}
	case *ast.StructType:
		return f.structOf(text, e)
	case *ast.InterfaceType:
		t := gobin.Plain(text, reflect.Interface, 0)
		t.HasMethods = len(e.Methods.List) > 0
		return t
	case *ast.MapType:
		return gobin.Plain(text, reflect.Map, 0)
	case *ast.ChanType:
		return gobin.Plain(text, reflect.Chan, 0)
	case *ast.FuncType:
		return gobin.Plain(text, reflect.Func, 0)
	}
	return gobin.Unknown(text, fmt.Errorf("the type %s is not supported: write the type that it stands for", text))
}

// alias returns the first type that the binary has of those that a name under types stands for.
func (f *typeFinder) alias(name string) *gobin.Type {
	why := fmt.Errorf("the type %s needs its package, as in main.%[1]s, or an entry under types", name)
	t := gobin.Unknown(name, why)
	for _, candidate := range f.profile.Types[name] {
		if candidate.If != "" && !binaryHas(f.file, f.profile.Qualify(candidate.If)) {
			continue
		}
		t = f.typeOf(candidate.Type.Expr)
		if checkKnown(t) == nil {
			break
		}
	}
	return t
}

func (f *typeFinder) named(name string) *gobin.Type {
	t, _, err := f.file.NamedType(name)
	if _, missing := errors.AsType[*gobin.NoTypeError](err); missing {
		return gobin.Unknown(name, &missingType{f.file, name, err})
	}
	if err != nil {
		return gobin.Unknown(name, err)
	}
	return t
}

// A missingType looks for the nearest name only if it comes to be reported.
type missingType struct {
	file *gobin.File
	name string
	err  error
}

func (m *missingType) Error() string {
	names, _ := m.file.TypeNames()
	const hint = " (for a named number or string, write its underlying type, such as int)"
	return suggest(m.err, m.name, names).Error() + hint
}

func (f *typeFinder) structOf(text string, e *ast.StructType) *gobin.Type {
	var fields []gobin.Field
	for _, p := range profile.Flatten(e.Fields) {
		fields = append(fields, gobin.Field{Name: p.Name, Type: f.typeOf(p.Type), Embedded: p.Name == ""})
	}
	t, err := gobin.StructOf(text, fields)
	if err != nil {
		return gobin.Unknown(text, err)
	}
	return t
}

// receiver returns the type of a method's receiver, from its name.
func (f typeFinder) receiver(name string) *gobin.Type {
	if elem, pointer := strings.CutPrefix(name, "*"); pointer {
		return gobin.PointerTo(f.named(elem))
	}
	return f.named(name)
}

// checkKnown fails if the binary does not describe a type, or what the type points to.
func checkKnown(t *gobin.Type) error {
	for t.Kind == reflect.Pointer && strings.HasPrefix(t.Name, "*") {
		elem, err := t.Elem()
		if err != nil {
			return err
		}
		t = elem
	}
	if t.Kind != reflect.Invalid {
		return nil
	}
	_, err := t.Fields()
	return err
}

// isCompatible reports whether a declared type may stand for the true one. A named struct or a
// pointer to a named type must have the same name. For the rest, the kind and the size are enough.
func isCompatible(declared, actual *gobin.Type) bool {
	switch {
	case declared.Name == actual.Name:
		return true
	case declared.Kind == reflect.UnsafePointer:
		return actual.Size == 8 && actual.Kind >= reflect.Chan && actual.Kind != reflect.Struct
	case declared.Kind != actual.Kind || declared.Size != actual.Size:
		return false
	case declared.Kind == reflect.Struct:
		return strings.HasPrefix(declared.Name, "struct{")
	case declared.Kind == reflect.Pointer:
		return strings.HasPrefix(declared.Name, "*struct{")
	default:
		return true
	}
}

// wrongType says that an expression has a type other than what is needed.
func wrongType(t *gobin.Type, needed profile.Kind) error {
	return fmt.Errorf("its type is %s, where %s is needed", t.Name, needed)
}

// suggest adds the nearest right name to an error, if there is one.
func suggest(err error, word string, names []string) error {
	if nearest := profile.Nearest(word, names); nearest != "" {
		return fmt.Errorf("%w; did you mean %s?", err, nearest)
	}
	return err
}
