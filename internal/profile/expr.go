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

// A Step is one part of a term's path. It selects Field if that is set, asserts the type
// Assert if that is set, searches if Key or Where is set, and otherwise takes the element at Index.
type Step struct {
	Field  string
	Assert ast.Expr
	// Key is the key of a map's entry. Where lists conditions on an element's fields.
	Key   *string
	Where Conditions
	Index int
}

// IsSearch reports whether the step looks through a map or a slice.
func (s *Step) IsSearch() bool { return s.Key != nil || s.Where != nil }

func (e Expr) String() string { return e.text }

// maxExpr is far longer than any signature, or path through real structs.
const maxExpr = 1024

// parse reads a Go expression. The example goes into the fix of a syntax error.
func parse(text []byte, example string) (ast.Expr, error) {
	if len(text) > maxExpr {
		return nil, fmt.Errorf("the expression is too long: the limit is %d bytes, and it has %d", maxExpr, len(text))
	}
	node, err := parser.ParseExpr(string(text))
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		return nil, problem(fmt.Sprintf("%q is not valid Go: %s", text, list[0].Msg),
			"write it like "+example+"; within {} or [], quote it if it has a comma or a bracket")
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
			return Expr{}, problem(fmt.Sprintf("%q cannot be read", types.ExprString(last)),
				"start with an argument or a result, and go on with .field, .(*Type) or [0]; "+
					"end with .Method(), or put len() around it")
		}
		e.Terms = slices.Insert(e.Terms, 0, term)
	}
	if e.IsFixed() {
		return Expr{}, fmt.Errorf("%s is only fixed text, but an expression must read a value", e.text)
	}
	return e, nil
}

// IsFixed reports whether the expression is only fixed text, and reads nothing.
func (e *Expr) IsFixed() bool {
	return !slices.ContainsFunc(e.Terms, func(t Term) bool { return t.Root != "" })
}

// A Name is an expression that gives a span its name, or else fixed words in quotes.
type Name struct{ Expr }

// IsOfCode reports whether the name stands for a piece of code, such as a plugin, and not for
// data. Such a name is made only of fixed text and of the constants that methods return.
func (n *Name) IsOfCode() bool {
	return !slices.ContainsFunc(n.Terms, func(t Term) bool { return t.Root != "" && t.Method == "" })
}

// UnmarshalText parses an expression, or fixed words in quotes.
func (n *Name) UnmarshalText(text []byte) error {
	words, err := strconv.Unquote(string(text))
	if err != nil || words == "" {
		return n.Expr.UnmarshalText(text)
	}
	n.Expr = Expr{Terms: []Term{{Literal: words}}, text: string(text)}
	return nil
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
			if n.Type == nil {
				return t, false
			}
			step.Assert, node = n.Type, n.X
		case *ast.IndexExpr:
			step, ok = indexStep(n.Index)
			if !ok {
				return t, false
			}
			node = n.X
		default:
			return t, false
		}
		t.Steps = slices.Insert(t.Steps, 0, step)
	}
}

// indexStep reads what stands in brackets: a number, a quoted key, or conditions.
func indexStep(node ast.Expr) (step Step, ok bool) {
	literal, isLiteral := node.(*ast.BasicLit)
	switch {
	case !isLiteral:
		err := step.Where.add(node)
		isJoined := func(c Condition) bool { return len(c.Value.Terms) > 1 }
		return step, err == nil && !slices.ContainsFunc(step.Where, isJoined)
	case literal.Kind == token.STRING:
		key, err := strconv.Unquote(literal.Value)
		return Step{Key: &key}, err == nil
	default:
		index, err := strconv.ParseUint(literal.Value, 10, 16)
		return Step{Index: int(index)}, err == nil
	}
}

// A Kind is a class of values that a probe can read, such as the strings.
type Kind string

// The kinds. Each is spelled as an error message needs it.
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
	if err != nil {
		return err
	}
	*c = nil
	return c.add(node)
}

func (c *Conditions) add(node ast.Expr) error {
	b, ok := node.(*ast.BinaryExpr)
	if ok && b.Op == token.LAND {
		if err := c.add(b.X); err != nil {
			return err
		}
		return c.add(b.Y)
	}
	if !ok || b.Op != token.EQL && b.Op != token.NEQ {
		return problem(fmt.Sprintf("%q is not a comparison by == or !=", types.ExprString(node)),
			"write it like result0 != nil, and join several with &&")
	}
	value, err := exprFrom(b.X)
	if err != nil {
		return err
	}
	cond := Condition{Value: value, Not: b.Op == token.NEQ, Kind: Integer}
	constant := types.ExprString(b.Y)
	switch {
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
		return problem(fmt.Sprintf("%q is not a constant", constant),
			"use nil, true, false, an integer or a quoted string")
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
	return mistakeAt(n.Line, "the key from is missing", "write fixed text, or {from: EXPRESSION}")
}
