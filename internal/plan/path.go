package plan

import (
	"cmp"
	"errors"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A path leads to something of a type: for a probe from an argument or a result, and
// otherwise from a variable, or from the element that a search finds.
type path struct {
	operand  gobin.Value
	result   bool
	variable int
	search   *Search
	// offsets[0] is within the value at which the path begins. Each later one follows a pointer.
	offsets []int
	to      *gobin.Type
	text    string
	// checks must hold at run time for the path to lead there.
	checks []check
}

// A check is a Guard that has no slot yet.
type check struct {
	of    path
	guard Guard
}

var (
	hashType   = gobin.Plain("uint32", reflect.Uint32, 4)
	lengthType = gobin.Plain("int", reflect.Int, 8)
)

// atOffset returns the path to a part of what p leads to.
func (p path) atOffset(offset int, t *gobin.Type) path {
	p.to = t
	p.offsets = slices.Clone(p.offsets)
	p.offsets[len(p.offsets)-1] += offset
	return p
}

// throughPointer follows the first word of what p leads to, as a pointer.
func (p path) throughPointer(offset int, t *gobin.Type) path {
	p.to = t
	p.offsets = append(slices.Clip(p.offsets), offset)
	return p
}

func (p path) withCheck(of path, g Guard) path {
	p.checks = append(slices.Clip(p.checks), check{of, g})
	return p
}

// follow walks a term's steps.
func (in *scope) follow(t *profile.Term) (path, error) {
	operand, result, err := in.operand(t.Root)
	p := path{operand: operand, result: result, offsets: []int{0}, to: operand.Type, text: t.Root}
	for i := 0; i < len(t.Steps) && err == nil; i++ {
		p, err = p.step(in.types, &t.Steps[i])
	}
	if err == nil && t.Len {
		return p.length()
	}
	return p, err
}

// step takes one step, which must not be a search.
func (p path) step(finder typeFinder, step *profile.Step) (next path, err error) {
	switch {
	case step.Field != "":
		next, err = p.anyField(step.Field, finder.profile.Fields[step.Field])
		next.text = p.text + "." + step.Field
	case step.Assert != nil:
		next, err = p.assert(finder.file, finder.find(step.Assert))
		next.text = p.text + ".(" + types.ExprString(step.Assert) + ")"
	default:
		next, err = p.index(step.Index)
		next.text = fmt.Sprintf("%s[%d]", p.text, step.Index)
	}
	return next, err
}

// time leads to the time.Time that p leads to, points to, or has embedded.
func (p path) time() (path, error) {
	p, err := p.dereferenced()
	if err == nil && p.to.Name != "time.Time" {
		if embedded, err := p.field("Time"); err == nil {
			p = embedded
		}
	}
	if err == nil && p.to.Name != "time.Time" {
		err = wrongType(p.to, "a time.Time")
	}
	return p, err
}

// anyField takes the first of a field's other names that the struct has, or else
// the name itself. Its error is that of the first name.
func (p path) anyField(name string, others []string) (_ path, firstErr error) {
	for _, dotted := range append(slices.Clip(others), name) {
		found, err := p.nestedField(dotted)
		if err == nil {
			return found, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return p, firstErr
}

// nestedField follows names of fields that are joined by dots.
func (p path) nestedField(dotted string) (_ path, err error) {
	for name := range strings.SplitSeq(dotted, ".") {
		p, err = p.field(name)
		if err != nil {
			break
		}
	}
	return p, err
}

func (p path) field(name string) (path, error) {
	p, err := p.dereferenced()
	if err != nil {
		return p, err
	}
	if p.to.Kind == reflect.Interface {
		return p, fmt.Errorf("%s is an interface: first say which type it holds, as in %s.(*main.Job).%s",
			p.to.Name, p.text, name)
	}
	fields, err := p.to.Select(name)
	if missing, ok := errors.AsType[*gobin.NoFieldError](err); ok {
		err = suggest(err, name, missing.Has)
	}
	for i, f := range fields {
		if i > 0 && err == nil {
			p, err = p.dereferenced()
		}
		p = p.atOffset(f.Offset, f.Type)
	}
	return p, err
}

func (p path) dereferenced() (path, error) {
	if p.to.Kind != reflect.Pointer {
		return p, nil
	}
	elem, err := p.to.Elem()
	return p.throughPointer(0, elem), err
}

// dynamicType leads to the hash of the type that an interface holds.
func (p path) dynamicType() (path, error) {
	if p.to.Kind != reflect.Interface {
		return p, fmt.Errorf("%s has the type %s, which is not an interface", p.text, p.to.Name)
	}
	p.text = "type(" + p.text + ")"
	if p.to.HasMethods {
		p = p.throughPointer(gobin.ItabType, nil)
	}
	return p.throughPointer(gobin.TypeHash, hashType), nil
}

// assert leads to the pointer that an interface holds, if it is of a type.
func (p path) assert(f *gobin.File, t *gobin.Type) (path, error) {
	if p.to.Name == t.Name { // In this version of the scheduler, the value has the concrete type.
		return p, nil
	}
	hash, err := p.dynamicType()
	if err := cmp.Or(err, checkKnown(t)); err != nil {
		return p, err
	}
	if t.Kind != reflect.Pointer {
		return p, fmt.Errorf("only a pointer can be taken out of an interface, not %s", t.Name)
	}
	t, want, err := f.NamedType(t.Name)
	return p.withCheck(hash, Guard{Is: int64(want)}).atOffset(8, t), err
}

func (p path) index(i int) (path, error) {
	inArray := p.to.Kind == reflect.Array && i < p.to.Len
	if p.to.Kind != reflect.Slice && !inArray {
		return p, fmt.Errorf("%s has the type %s, which has no element %d", p.text, p.to.Name, i)
	}
	elem, err := p.to.Elem()
	if err == nil && elem.Kind == reflect.Invalid {
		err = checkKnown(elem)
	}
	switch {
	case err != nil:
		return p, err
	case p.to.Kind == reflect.Array:
		return p.atOffset(i*elem.Size, elem), nil
	default:
		length, err := p.length()
		return p.withCheck(length, Guard{Is: int64(i) + 1, OrMore: true}).throughPointer(i*elem.Size, elem), err
	}
}

func (p path) length() (path, error) {
	p.text = "len(" + p.text + ")"
	switch p.to.Kind {
	case reflect.String, reflect.Slice:
		return p.atOffset(8, lengthType), nil
	case reflect.Map, reflect.Chan: // The compiler's own len reads the first word.
		return p.throughPointer(0, lengthType), nil
	default:
		return p, fmt.Errorf("len needs a string, a slice, a map or a channel, not %s", p.to.Name)
	}
}
