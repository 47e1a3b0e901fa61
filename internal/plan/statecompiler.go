package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// maxVariableBytes bounds the value of a variable, which is copied. Most are one pointer.
const maxVariableBytes = 1024

// A stateCompiler turns the expressions of one list or channel into accesses.
type stateCompiler struct {
	*builder
	// variables holds the path to each name. count is how many variables have been declared.
	variables map[string]path
	count     int
	// call is set if the first variable is the arguments of a call.
	call *scope

	loops int
	// These describe the latest loop.
	hasTextKeys bool
	length      *Access

	reads []string
	// err is the error of the first expression that did not fit.
	err error
}

func newStateCompiler(b *builder, root *gobin.Type) *stateCompiler {
	c := &stateCompiler{builder: b, variables: map[string]path{}}
	c.declare("receiver", root)
	return c
}

// declare gives a name to the next variable.
func (c *stateCompiler) declare(name string, t *gobin.Type) {
	c.variables[name] = path{variable: c.count, offsets: []int{0}, to: t, text: name}
	c.count++
}

// beginAtCall makes a function's arguments the first variable, in place of the root.
func (c *stateCompiler) beginAtCall(declared *profile.RequestList) (gobin.Func, error) {
	funcs := c.file.Match(c.pattern(declared.Call))
	if len(funcs) != 1 {
		return gobin.Func{}, fmt.Errorf("it selects %d functions, but call must select exactly one", len(funcs))
	}
	c.call = new(newScope(c.types(), declared.Signature, funcs[0]))
	clear(c.variables)
	if funcs[0].ArgSize > 8*gobin.MaxArgWords {
		return gobin.Func{}, fmt.Errorf("its arguments take over %d words", gobin.MaxArgWords)
	}
	return funcs[0], c.call.err
}

// start returns the path to a name.
func (c *stateCompiler) start(name string) (path, error) {
	if p, ok := c.variables[name]; ok {
		return p, nil
	}
	unknown := suggest(fmt.Errorf("no variable is named %s", name), name, slices.Sorted(maps.Keys(c.variables)))
	if c.call == nil {
		return path{}, unknown
	}
	if from, _, ok := c.call.names.Find(name); !ok || from == profile.Result {
		return path{}, unknown
	}
	argument, _, err := c.call.operand(name)
	if err != nil {
		return path{}, err
	}
	// Only for a pointer does the binary say whether the function has stored it on the stack.
	offset, onStack := argument.Home()
	if !onStack && argument.Type.Kind != reflect.Pointer {
		return path{}, fmt.Errorf("%s is passed in registers, so it can be read only if it is a pointer", name)
	}
	return path{offsets: []int{offset}, to: argument.Type, text: name}, nil
}

// follow walks a term's steps from a path.
func (c *stateCompiler) follow(p path, t *profile.Term, steps []profile.Step) (_ path, err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		if steps[i].IsSearch() {
			p, err = c.search(p, &steps[i])
		} else {
			p, err = p.step(c.types(), &steps[i])
		}
	}
	switch {
	case err != nil:
		return p, err
	case t.Method != "":
		return p, errors.New("an expression under state cannot end with a method call")
	case t.Len:
		return p.length()
	default:
		return p, nil
	}
}

func (c *stateCompiler) term(t *profile.Term) (path, error) {
	p, err := c.start(t.Root)
	if err != nil {
		return p, err
	}
	return c.follow(p, t, t.Steps)
}

// collectionOf returns the slice or the map that a path leads to, and the type of its elements.
func (c *stateCompiler) collectionOf(p path) (_ Collection, element *gobin.Type, err error) {
	in := Collection{Is: p.access(p.to.Size)}
	switch p.to.Kind {
	case reflect.Slice:
		in.Is.Size = 24
		element, err = p.to.Elem()
	case reflect.Map:
		in.Is.Size = 8
		in.Map, err = c.file.MapLayout(p.to)
		if err == nil {
			element = in.Map.Values.Type
		}
	default:
		err = fmt.Errorf("%s has the type %s, which is not a slice or a map", p.text, p.to.Name)
	}
	if err != nil {
		return in, nil, err
	}
	in.ElementBytes = element.Size
	return in, element, checkCopiable(element)
}

func checkCopiable(t *gobin.Type) error {
	if t.Size < 0 || t.Size > maxVariableBytes {
		return fmt.Errorf("the type %s is too large for a variable, which may take %d bytes", t.Name, maxVariableBytes)
	}
	return nil
}

func (in *Collection) hasTextKeys() bool {
	return in.Map != nil && in.Map.Keys.Type.Kind == reflect.String && in.Map.Keys.Type.Size == 16
}

// search returns the path to the element that a step finds.
func (c *stateCompiler) search(p path, step *profile.Step) (path, error) {
	in, element, err := c.collectionOf(p)
	if err == nil && step.Key != nil && !in.hasTextKeys() {
		err = fmt.Errorf("%s has the type %s, which is not a map with string keys", p.text, p.to.Name)
	}
	if err != nil {
		return p, err
	}
	s := &Search{In: in, Key: step.Key}
	found := path{variable: ElementVariable, offsets: []int{0}, to: element, text: p.text + "[…]"}
	for _, condition := range step.Where {
		// A condition begins with a field of the element.
		t := &condition.Value.Terms[0]
		field, err := c.follow(found, t, slices.Concat([]profile.Step{{Field: t.Root}}, t.Steps))
		if err != nil {
			return p, err
		}
		of, err := field.accessAs(condition.Kind)
		if err != nil {
			return p, err
		}
		s.Where = append(s.Where, Comparison{condition, of})
	}
	found.search = s
	return found, nil
}

// accessAs returns how to read a value of some kind, or the one that a pointer leads to.
func (p path) accessAs(kind profile.Kind) (*Access, error) {
	if kind != profile.Nilable {
		var err error
		p, err = p.dereferenced()
		if err != nil {
			return nil, err
		}
	}
	switch {
	case kindOf(p.to) != kind:
		return nil, cmp.Or(checkKnown(p.to), wrongType(p.to, kind))
	case kind == profile.String:
		return p.access(16), nil
	case kind == profile.Nilable:
		return p.access(8), nil
	default:
		return p.access(p.to.Size), nil
	}
}

// fail notes that an expression does not fit, if there is an error.
func (c *stateCompiler) fail(e *profile.Expr, err error) {
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("%s: %w", e, err)
	}
}

func (c *stateCompiler) noteRead(e *profile.Expr) {
	if !slices.Contains(c.reads, e.String()) {
		c.reads = append(c.reads, e.String())
	}
}

func (c *stateCompiler) pathOf(e *profile.Expr) (path, error) {
	if len(e.Terms) > 1 {
		return path{}, errors.New("strings cannot be joined with + here")
	}
	return c.term(&e.Terms[0])
}

// firstPath returns the path of the first expression that fits the binary and is accepted.
func (c *stateCompiler) firstPath(exprs []profile.Expr, accept func(path) error) (_ path, first error) {
	for i := range exprs {
		p, err := c.pathOf(&exprs[i])
		if err == nil {
			err = accept(p)
		}
		if err == nil {
			c.noteRead(&exprs[i])
			return p, nil
		}
		first = cmp.Or(first, fmt.Errorf("%s: %w", exprs[i], err))
	}
	return path{}, first
}

// variable compiles one step of a walk, and declares its name.
func (c *stateCompiler) variable(declared *profile.Variable) (v Variable) {
	if c.err != nil {
		return v
	}
	if len(declared.Is) > 0 {
		p, err := c.firstPath(declared.Is, func(p path) error { return checkCopiable(p.to) })
		c.err = err
		if err == nil {
			v.Is = p.access(p.to.Size)
			c.declare(declared.Name, p.to)
		}
		return v
	}
	var element *gobin.Type
	v.In = &Collection{}
	p, err := c.firstPath(declared.In, func(p path) (err error) {
		*v.In, element, err = c.collectionOf(p)
		return err
	})
	c.err = err
	if err == nil {
		length, _ := p.length() // Every collection has one.
		c.length = length.access(8)
		c.hasTextKeys = v.In.hasTextKeys()
		c.loops++
		c.declare(declared.Name, element)
	}
	return v
}

// value compiles an expression, which may be nil.
func (c *stateCompiler) value(e *profile.Expr, kind profile.Kind) (a *Access) {
	if e == nil {
		return nil
	}
	p, err := c.pathOf(e)
	if err == nil {
		a, err = p.accessAs(kind)
	}
	c.noteRead(e)
	c.fail(e, err)
	return a
}

// time compiles an expression, which may be nil, into an access of the first two words of a time.Time.
func (c *stateCompiler) time(e *profile.Expr) *Access {
	if e == nil {
		return nil
	}
	p, err := c.pathOf(e)
	if err == nil {
		p, err = p.time()
	}
	c.noteRead(e)
	c.fail(e, err)
	if err != nil {
		return nil
	}
	return p.access(16)
}

// phrase compiles an expression, which may be nil.
func (c *stateCompiler) phrase(e *profile.Expr) *Phrase {
	if e == nil {
		return nil
	}
	phrase := &Phrase{}
	for i := range e.Terms {
		part := PhrasePart{Literal: e.Terms[i].Literal}
		if e.Terms[i].Root != "" {
			p, err := c.term(&e.Terms[i])
			if err == nil {
				part.Of, err = p.accessAs(profile.String)
			}
			c.fail(e, err)
		}
		phrase.Parts = append(phrase.Parts, part)
	}
	c.noteRead(e)
	return phrase
}
