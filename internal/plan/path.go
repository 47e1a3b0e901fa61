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
	// offsets[0] is within that; each later one follows a pointer.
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

// within returns the path to a part of what p leads to.
func (p path) within(offset int, t *gobin.Type) path {
	p.offsets, p.to = slices.Clone(p.offsets), t
	p.offsets[len(p.offsets)-1] += offset
	return p
}

// behind follows the first word of what p leads to, as a pointer.
func (p path) behind(offset int, t *gobin.Type) path {
	p.offsets, p.to = append(slices.Clip(p.offsets), offset), t
	return p
}

func (p path) checked(of path, g Guard) path {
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

// step takes one step that is no search.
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
		err = fmt.Errorf("it is %s where a time.Time is needed", p.to.Name)
	}
	return p, err
}

// anyField takes the first of a field's other names that the struct has, or else
// the name itself.
func (p path) anyField(name string, others []string) (_ path, err error) {
	for _, dotted := range append(slices.Clip(others), name) {
		q, failed := p, error(nil)
		for field := range strings.SplitSeq(dotted, ".") {
			if failed == nil {
				q, failed = q.field(field)
			}
		}
		if failed == nil {
			return q, nil
		}
		err = cmp.Or(err, failed)
	}
	return p, err
}

func (p path) field(name string) (path, error) {
	p, err := p.dereferenced()
	if err != nil {
		return p, err
	}
	if p.to.Kind == reflect.Interface {
		return p, fmt.Errorf("%s is an interface: say what it holds first, as in %s.(*main.Job).%s",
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
		p = p.within(f.Offset, f.Type)
	}
	return p, err
}

func (p path) dereferenced() (path, error) {
	if p.to.Kind != reflect.Pointer {
		return p, nil
	}
	elem, err := p.to.Elem()
	return p.behind(0, elem), err
}

// dynamicType leads to the hash of the type that an interface holds.
func (p path) dynamicType() (path, error) {
	if p.to.Kind != reflect.Interface {
		return p, fmt.Errorf("%s is %s, which is no interface", p.text, p.to.Name)
	}
	p.text = "type(" + p.text + ")"
	if p.to.HasMethods {
		p = p.behind(gobin.ItabType, nil)
	}
	return p.behind(gobin.TypeHash, hashType), nil
}

// assert leads to the pointer that an interface holds, if it is of a type.
func (p path) assert(f *gobin.File, t *gobin.Type) (path, error) {
	if p.to.Name == t.Name { // in this version it is no interface
		return p, nil
	}
	hash, err := p.dynamicType()
	if err := cmp.Or(err, described(t)); err != nil {
		return p, err
	}
	if t.Kind != reflect.Pointer {
		return p, fmt.Errorf("only a pointer can be taken out of an interface, not %s", t.Name)
	}
	t, want, err := f.NamedType(t.Name)
	return p.checked(hash, Guard{Is: int64(want)}).within(8, t), err
}

func (p path) index(i int) (path, error) {
	inArray := p.to.Kind == reflect.Array && i < p.to.Len
	if p.to.Kind != reflect.Slice && !inArray {
		return p, fmt.Errorf("%s is %s, which has no element %d", p.text, p.to.Name, i)
	}
	elem, err := p.to.Elem()
	if err == nil && elem.Kind == reflect.Invalid {
		err = described(elem)
	}
	switch {
	case err != nil:
		return p, err
	case p.to.Kind == reflect.Array:
		return p.within(i*elem.Size, elem), nil
	default:
		length, err := p.length()
		return p.checked(length, Guard{Is: int64(i) + 1, OrMore: true}).behind(i*elem.Size, elem), err
	}
}

func (p path) length() (path, error) {
	p.text = "len(" + p.text + ")"
	switch p.to.Kind {
	case reflect.String, reflect.Slice:
		return p.within(8, lengthType), nil
	case reflect.Map, reflect.Chan: // the compiler's own len reads the first word
		return p.behind(0, lengthType), nil
	default:
		return p, fmt.Errorf("len needs a string, a slice, a map or a channel, not %s", p.to.Name)
	}
}
