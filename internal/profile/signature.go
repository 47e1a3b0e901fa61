package profile

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// A TypeExpr is a type in Go's syntax.
type TypeExpr struct{ ast.Expr }

// UnmarshalText parses the type.
func (t *TypeExpr) UnmarshalText(text []byte) (err error) {
	t.Expr, err = parse(text, `"*main.Job"`)
	return err
}

// A Candidate is one of the types that a name under types may stand for. If If is set, it
// counts only in a binary that has that function, type or field.
type Candidate struct {
	Type TypeExpr `yaml:"type"`
	If   string   `yaml:"if"`
}

// UnmarshalYAML reads a type, or both keys.
func (c *Candidate) UnmarshalYAML(n *yaml.Node) error {
	if err := c.read(n); err != nil {
		return &mistake{n.Line, fmt.Errorf("types: %w", err)}
	}
	return nil
}

func (c *Candidate) read(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		return c.Type.UnmarshalText([]byte(n.Value))
	}
	type keys Candidate // It lacks UnmarshalYAML, which Decode would otherwise call again.
	if err := n.Decode((*keys)(c)); err != nil {
		return err
	}
	if c.Type.Expr == nil {
		return errors.New("the key type is missing")
	}
	return nil
}

// A Signature is a function's parameters, without its receiver, and its results.
type Signature struct {
	Params, Results []Param

	text string
}

// A Param is a parameter or a result, whose name may be empty.
type Param struct {
	Name string
	Type ast.Expr
}

func (s Signature) String() string { return s.text }

// UnmarshalText parses a function type.
func (s *Signature) UnmarshalText(text []byte) error {
	const example = "func(job *main.Job, nodes []*main.Node) (placed bool)"
	node, err := parse(text, example)
	if err != nil {
		return err
	}
	fn, ok := node.(*ast.FuncType)
	if !ok {
		return problem(fmt.Sprintf("%q is not a signature", text),
			"write it without the function's name and receiver, like "+example)
	}
	*s = Signature{Params: Flatten(fn.Params), Results: Flatten(fn.Results), text: types.ExprString(fn)}
	return nil
}

// Flatten returns an entry for each name in a list, and for each type that has none.
func Flatten(list *ast.FieldList) (params []Param) {
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		for _, name := range field.Names {
			params = append(params, Param{name.Name, field.Type})
		}
		if len(field.Names) == 0 {
			params = append(params, Param{Type: field.Type})
		}
	}
	return params
}

// A Source is the part of a call that an expression starts from.
type Source uint8

// The values that a call has.
const (
	Receiver Source = iota
	Arg
	Result
)

var positional = regexp.MustCompile(`^(arg|result)([0-9]{1,2})$`)

// Find says which value a name stands for. A nil signature knows only receiver,
// argN and resultN.
func (s *Signature) Find(name string) (_ Source, index int, ok bool) {
	if s != nil && name != "_" {
		named := func(p Param) bool { return p.Name == name }
		if i := slices.IndexFunc(s.Params, named); i >= 0 {
			return Arg, i, true
		}
		if i := slices.IndexFunc(s.Results, named); i >= 0 {
			return Result, i, true
		}
	}
	m := positional.FindStringSubmatch(name)
	if m == nil {
		return Receiver, 0, name == "receiver"
	}
	index, _ = strconv.Atoi(m[2])
	if m[1] == "arg" {
		return Arg, index, s == nil || index < len(s.Params)
	}
	return Result, index, s == nil || index < len(s.Results)
}

// names lists what an expression may start from.
func (s *Signature) names() []string {
	if s == nil {
		return []string{"receiver", "arg0", "result0"}
	}
	names := []string{"receiver"}
	add := func(prefix string, list []Param) {
		for i, p := range list {
			if p.Name == "" || p.Name == "_" {
				p.Name = prefix + strconv.Itoa(i)
			}
			names = append(names, p.Name)
		}
	}
	add("arg", s.Params)
	add("result", s.Results)
	return names
}

// isFloat reports whether a value is declared as one that a floating-point register holds.
func (s *Signature) isFloat(from Source, index int) bool {
	if s == nil || from == Receiver {
		return false
	}
	list := s.Params
	if from == Result {
		list = s.Results
	}
	floats := []string{"float32", "float64", "complex64", "complex128"}
	return slices.Contains(floats, types.ExprString(list[index].Type))
}
