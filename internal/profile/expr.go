package profile

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// An Expr names a value of a call in Go's syntax, or joins texts with +.
type Expr struct {
	Terms []Term

	text string
}

// A Term is fixed words, or a path from one of the call's values.
type Term struct {
	Literal string
	// Root is receiver, argN, resultN or a name in the signature; empty for a literal.
	Root  string
	Steps []Step
	// At most one of these ends the path: len() around it, or a call of a method
	// that returns a constant.
	Len    bool
	Method string
}

// A Step takes a field or, if that is empty, asserts a type or else takes an element.
type Step struct {
	Field  string
	Assert ast.Expr
	Index  int
}

func (e Expr) String() string { return e.text }

// maxExpr is far longer than any signature, or path through real structs.
const maxExpr = 1024

func parse(text []byte, example string) (ast.Expr, error) {
	if len(text) > maxExpr {
		return nil, fmt.Errorf("an expression may have %d bytes, and this has %d", maxExpr, len(text))
	}
	node, err := parser.ParseExpr(string(text))
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		return nil, fmt.Errorf("%q is not Go: %s\nwrite it like %s; within {} or [], quote it if it has a comma or a bracket", text, list[0].Msg, example)
	}
	return node, err
}

// UnmarshalText parses the expression.
func (e *Expr) UnmarshalText(text []byte) error {
	node, err := parse(text, "job.Name")
	if err == nil {
		*e, err = exprFrom(node)
	}
	return err
}

func exprFrom(node ast.Expr) (Expr, error) {
	e := Expr{text: types.ExprString(node)}
	for node != nil {
		last := node
		if sum, ok := node.(*ast.BinaryExpr); ok && sum.Op == token.ADD {
			node, last = sum.X, sum.Y
		} else {
			node = nil
		}
		term, ok := termFrom(last)
		if !ok {
			return Expr{}, fmt.Errorf("%q cannot be read\nstart with an argument or a result, and go on with .field, .(*Type) or [0]; end with .Method(), or put len() around it", types.ExprString(last))
		}
		e.Terms = slices.Insert(e.Terms, 0, term)
	}
	if !slices.ContainsFunc(e.Terms, func(t Term) bool { return t.Root != "" }) {
		return Expr{}, fmt.Errorf("%s reads nothing of the call", e.text)
	}
	return e, nil
}

func termFrom(node ast.Expr) (t Term, ok bool) {
	switch n := node.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(n.Value)
		return Term{Literal: text}, err == nil
	case *ast.CallExpr:
		if method, ok := n.Fun.(*ast.SelectorExpr); ok && len(n.Args) == 0 {
			t.Method, node = method.Sel.Name, method.X
		} else if types.ExprString(n.Fun) == "len" && len(n.Args) == 1 {
			t.Len, node = true, n.Args[0]
		}
	}
	for {
		var step Step
		switch n := node.(type) {
		case *ast.Ident:
			t.Root = n.Name
			return t, true
		case *ast.SelectorExpr:
			step.Field, node = n.Sel.Name, n.X
		case *ast.TypeAssertExpr:
			if step.Assert, node = n.Type, n.X; n.Type == nil {
				return t, false
			}
		case *ast.IndexExpr:
			index, err := strconv.ParseUint(types.ExprString(n.Index), 10, 16)
			if step.Index, node = int(index), n.X; err != nil {
				return t, false
			}
		default:
			return t, false
		}
		t.Steps = slices.Insert(t.Steps, 0, step)
	}
}

// A Kind is the sort of value that something needs.
type Kind string

// The kinds, as a message words them.
const (
	String  Kind = "a string"
	Integer Kind = "an integer"
	Bool    Kind = "a bool"
	Nilable Kind = "a pointer, interface, slice or map"
)

// A Condition compares a value with a constant.
type Condition struct {
	Value Expr
	Not   bool
	// The constant is Text or, for any other kind, Number; nil and false are 0.
	Kind   Kind
	Text   string
	Number int64
}

// Conditions must all hold. They are written with == or !=, joined by &&.
type Conditions []Condition

// UnmarshalText parses the conditions.
func (c *Conditions) UnmarshalText(text []byte) error {
	node, err := parse(text, "result0 != nil")
	if *c = nil; err != nil {
		return err
	}
	return c.add(node)
}

func (c *Conditions) add(node ast.Expr) (err error) {
	b, ok := node.(*ast.BinaryExpr)
	if ok && b.Op == token.LAND {
		if err := c.add(b.X); err != nil {
			return err
		}
		return c.add(b.Y)
	}
	if !ok || b.Op != token.EQL && b.Op != token.NEQ {
		return fmt.Errorf("%q is not a comparison by == or !=\nwrite it like result0 != nil, and join several with &&", types.ExprString(node))
	}
	cond := Condition{Not: b.Op == token.NEQ, Kind: Integer}
	if cond.Value, err = exprFrom(b.X); err != nil {
		return err
	}
	switch constant := types.ExprString(b.Y); {
	case constant == "nil":
		cond.Kind = Nilable
	case constant == "false":
		cond.Kind = Bool
	case constant == "true":
		cond.Kind, cond.Number = Bool, 1
	case constant[0] == '"':
		cond.Kind = String
		cond.Text, err = strconv.Unquote(constant)
	default:
		cond.Number, err = strconv.ParseInt(constant, 0, 64)
	}
	if err != nil {
		return fmt.Errorf("%q is no constant\nuse nil, true, false, an integer or a quoted string", types.ExprString(b.Y))
	}
	*c = append(*c, cond)
	return nil
}

// Text is a tag's value: fixed words, or {from: EXPR}, with enum: NAME where
// the value is an integer.
type Text struct {
	Literal string `yaml:"-"`
	From    *Expr  `yaml:"from"`
	Enum    string `yaml:"enum"`
}

// UnmarshalYAML reads either form.
func (t *Text) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		return n.Decode(&t.Literal)
	}
	type keys Text
	if err := n.Decode((*keys)(t)); err != nil || t.From != nil {
		return err
	}
	return mistakeAt(n.Line, "a tag is fixed words, or {from: EXPRESSION}")
}
