package profile

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A List is written as a YAML list or, if it has one item, as that alone.
type List[T any] []T

// UnmarshalYAML reads either form.
func (l *List[T]) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.SequenceNode {
		n = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}
	}
	return n.Decode((*[]T)(l))
}

// A shapeChecker compares a document with the types that it is to be decoded
// into. The YAML library would do that too, but gives neither the nearest key nor
// the line of a value that does not parse. It also corrects the letter case of keys.
type shapeChecker struct {
	// sizes holds how many nodes each stands for once its aliases are expanded.
	sizes map[visit]int
}

// A visit is a node that is checked against a type. An anchor may be used for several types.
type visit struct {
	node *yaml.Node
	as   reflect.Type
}

// maxNodes bounds what aliases may expand to. A built-in profile has 2,000.
const maxNodes = 200_000

// check compares the value of a key with a type, and returns how many nodes it stands for.
func (c *shapeChecker) check(key string, n *yaml.Node, t reflect.Type) (size int, err error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	size, seen := c.sizes[visit{n, t}]
	if !seen {
		c.sizes[visit{n, t}] = maxNodes // This stops an anchor that holds itself.
		size, err = c.checkShape(key, n, t)
		size++
		c.sizes[visit{n, t}] = size
	}
	if err == nil && size >= maxNodes {
		text := fmt.Sprintf("with its YAML aliases written out, the profile has over %d values", maxNodes)
		err = mistakeAt(n.Line, text, "use fewer aliases")
	}
	return size, err
}

func (c *shapeChecker) checkShape(key string, n *yaml.Node, t reflect.Type) (int, error) {
	parser, isText := reflect.New(t).Interface().(encoding.TextUnmarshaler)
	_, hasShortForm := reflect.New(t).Interface().(yaml.Unmarshaler)
	scalar := n.Kind == yaml.ScalarNode
	wantsScalar := isText || t.Kind() == reflect.String || t.Kind() == reflect.Bool
	switch {
	case n.ShortTag() == "!!null":
		return 0, mistakeAt(n.Line, key+" has no value", "give it one, or leave it out")
	case scalar && isText:
		if err := parser.UnmarshalText([]byte(n.Value)); err != nil {
			return 0, &mistake{n.Line, fmt.Errorf("%s: %w", key, err)}
		}
		return len(n.Value) / 16, nil // Parsing a long text is as much work as many nodes.
	case scalar && t.Kind() == reflect.Bool && n.Decode(new(bool)) != nil:
		return 0, mistakeAt(n.Line, key+" must be true or false", "")
	case scalar && hasShortForm && t.Kind() == reflect.Slice:
		return c.check(key, n, t.Elem())
	case scalar && (wantsScalar || hasShortForm):
		return 0, nil
	case wantsScalar:
		return 0, mistakeAt(n.Line, key+" takes one value, not a list or keys", "quote it if it begins with { or [")
	case t.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		return c.checkEach(key, n.Content, t.Elem())
	case t.Kind() == reflect.Slice:
		return 0, mistakeAt(n.Line, key+" takes a list", "begin each item with a dash, or put [] around them")
	case n.Kind != yaml.MappingNode:
		return 0, mistakeAt(n.Line, key+" takes keys with values", "write them like {key: value}")
	default:
		return c.checkKeys(key, n, t)
	}
}

func (c *shapeChecker) checkEach(key string, nodes []*yaml.Node, t reflect.Type) (total int, err error) {
	for _, n := range nodes {
		size, err := c.check(key, n, t)
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}

// keysOf lists the keys of a struct, and the type of each one's value. The keys of an
// inlined struct count as its own.
func keysOf(t reflect.Type) (keys []string, types []reflect.Type) {
	for field := range t.Fields() {
		key := field.Tag.Get("yaml")
		switch key {
		case "", "-":
		case ",inline":
			innerKeys, innerTypes := keysOf(field.Type)
			keys = append(keys, innerKeys...)
			types = append(types, innerTypes...)
		default:
			keys = append(keys, key)
			types = append(types, field.Type)
		}
	}
	return keys, types
}

func (c *shapeChecker) checkKeys(within string, n *yaml.Node, t reflect.Type) (total int, err error) {
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, values := pair[0], pair[1:]
		valueType := t
		switch {
		case key.ShortTag() == "!!merge":
			if values[0].Kind == yaml.SequenceNode {
				values = values[0].Content
			}
		case t.Kind() == reflect.Map:
			valueType = t.Elem()
		default:
			keys, types := keysOf(t)
			i := slices.IndexFunc(keys, func(known string) bool { return strings.EqualFold(known, key.Value) })
			if i < 0 {
				text := fmt.Sprintf("unknown key %q in %s", key.Value, within)
				return 0, mistakeAt(key.Line, text, suggestName(key.Value, keys))
			}
			key.Value = keys[i]
			valueType = types[i]
		}
		if seen[key.Value] {
			return 0, mistakeAt(key.Line, key.Value+" is given twice", "keep one")
		}
		seen[key.Value] = true
		size, err := c.checkEach(key.Value, values, valueType)
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}

// valuesOf returns the value of each key of a mapping, those that it merges in too.
func valuesOf(n *yaml.Node) (values map[string]yaml.Node) {
	_ = n.Decode(&values) // This cannot fail, since the whole document has been decoded before.
	return values
}

// linesOf returns the line of the value of each key of a mapping.
func linesOf(n *yaml.Node) map[string]int {
	lines := map[string]int{}
	for key, value := range valuesOf(n) {
		lines[key] = value.Line
	}
	return lines
}

// lineOf returns the line of the value that some keys lead to. Where a key is missing,
// it returns the line of the last value on the way.
func lineOf(n *yaml.Node, keys ...string) int {
	for _, key := range keys {
		value, ok := valuesOf(n)[key]
		if !ok {
			break
		}
		n = &value
	}
	return n.Line
}
