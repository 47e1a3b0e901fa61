package profile

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Source is where an expression starts.
type Source uint8

// The values that a call has.
const (
	Receiver Source = iota
	Arg
	Result
)

// An Expr names a value of a call, in Go's syntax: receiver, argN or resultN,
// then any fields, and perhaps len() around it all.
type Expr struct {
	Source Source
	Index  int
	Fields []string
	Len    bool

	text string
}

func (e Expr) String() string { return e.text }

var operand = regexp.MustCompile(`^(?:receiver|(arg|result)([0-9]{1,2}))$`)

func exprFrom(node ast.Expr) (Expr, error) {
	e := Expr{text: types.ExprString(node)}
	if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "len" && len(call.Args) == 1 {
		e.Len, node = true, call.Args[0]
	}
	for {
		sel, ok := node.(*ast.SelectorExpr)
		if !ok {
			break
		}
		e.Fields, node = append([]string{sel.Sel.Name}, e.Fields...), sel.X
	}
	m := operand.FindStringSubmatch(types.ExprString(node))
	if m == nil {
		return Expr{}, fmt.Errorf("%q must start with receiver, arg0, arg1, … or result0, result1, …", e.text)
	}
	e.Source = map[string]Source{"": Receiver, "arg": Arg, "result": Result}[m[1]]
	e.Index, _ = strconv.Atoi(m[2])
	return e, nil
}

// maxExpr is far longer than any path through real structs.
const maxExpr = 1024

// parseScalar parses a YAML string as a Go expression and hands it to use.
func parseScalar(n *yaml.Node, use func(ast.Expr) error) error {
	if n.Kind != yaml.ScalarNode || len(n.Value) > maxExpr {
		return fmt.Errorf("line %d: want an expression such as receiver.Name, of up to %d bytes", n.Line, maxExpr)
	}
	node, err := parser.ParseExpr(n.Value)
	if err != nil {
		return fmt.Errorf("line %d: %q is no expression: %w", n.Line, n.Value, err)
	}
	if err := use(node); err != nil {
		return fmt.Errorf("line %d: %w", n.Line, err)
	}
	return nil
}

// UnmarshalYAML parses the expression.
func (e *Expr) UnmarshalYAML(n *yaml.Node) error {
	return parseScalar(n, func(node ast.Expr) (err error) {
		*e, err = exprFrom(node)
		return err
	})
}

// A Condition compares a value with a constant.
type Condition struct {
	Value Expr
	Not   bool
	// The constant is Text if IsText, else Number; nil and false are 0.
	IsText bool
	Text   string
	Number int64
}

// Conditions must all hold. They are written with == or !=, joined by &&.
type Conditions []Condition

// UnmarshalYAML parses the conditions.
func (c *Conditions) UnmarshalYAML(n *yaml.Node) error { return parseScalar(n, c.add) }

func (c *Conditions) add(node ast.Expr) (err error) {
	b, ok := node.(*ast.BinaryExpr)
	if ok && b.Op == token.LAND {
		return errors.Join(c.add(b.X), c.add(b.Y))
	}
	if !ok || b.Op != token.EQL && b.Op != token.NEQ {
		return fmt.Errorf("%q is no comparison: write it like result0 != nil", types.ExprString(node))
	}
	cond := Condition{Not: b.Op == token.NEQ}
	if cond.Value, err = exprFrom(b.X); err != nil {
		return err
	}
	switch constant := types.ExprString(b.Y); {
	case constant == "nil", constant == "false":
	case constant == "true":
		cond.Number = 1
	case constant[0] == '"':
		cond.IsText = true
		cond.Text, err = strconv.Unquote(constant)
	default:
		cond.Number, err = strconv.ParseInt(constant, 0, 64)
	}
	if err != nil {
		return fmt.Errorf("%q is no constant: use nil, true, false, an integer or a quoted string", types.ExprString(b.Y))
	}
	*c = append(*c, cond)
	return nil
}

// Text is a tag's value: fixed words, or {from: EXPR}, with enum: NAME where
// the value is an integer.
type Text struct {
	Literal string
	From    *Expr
	Enum    string
}

// UnmarshalYAML reads either form.
func (t *Text) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		return n.Decode(&t.Literal)
	}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		var err error
		switch key, value := n.Content[i], n.Content[i+1]; key.Value {
		case "from":
			err = value.Decode(&t.From)
		case "enum":
			err = value.Decode(&t.Enum)
		default:
			err = fmt.Errorf("line %d: unknown key %q: use from and enum", key.Line, key.Value)
		}
		if err != nil {
			return err
		}
	}
	if t.From == nil {
		return fmt.Errorf("line %d: want words, or {from: EXPRESSION}", n.Line)
	}
	return nil
}
