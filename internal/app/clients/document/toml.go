package document

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// maxTOMLSize is lower than maxSize, as the check for repeated keys is quadratic.
const maxTOMLSize = 1 << 20

type tomlReader struct {
	text    string
	members map[tomlMember]*Node
}

type tomlMember struct {
	table *Node
	key   string
}

func parseTOML(text string) (*Node, error) {
	if len(text) > maxTOMLSize {
		return nil, fmt.Errorf("it is larger than %d bytes", maxTOMLSize)
	}
	// The parser that gives positions checks the syntax only.
	if err := toml.Unmarshal([]byte(text), &struct{}{}); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), `"`)
			return nil, fmt.Errorf("line %d, column %d: %s", line, column, cause)
		}
		return nil, err
	}
	r := tomlReader{text: text, members: map[tomlMember]*Node{}}
	root := &Node{Kind: Map, layout: section}
	table := root
	var parser unstable.Parser
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		var err error
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table, unstable.ArrayTable:
			table, err = r.header(root, expression)
		case unstable.KeyValue:
			table.end = endOf(expression)
			err = r.keyValue(table, expression, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return root, parser.Error()
}

func endOf(n *unstable.Node) int { return int(n.Raw.Offset + n.Raw.Length) }

func keysOf(expression *unstable.Node) (keys []*unstable.Node, err error) {
	for it := expression.Key(); it.Next(); {
		keys = append(keys, it.Node())
		if len(keys) > maxDepth {
			return nil, errTooDeep
		}
	}
	return keys, nil
}

// member finds or makes a member of a table.
func (r tomlReader) member(table *Node, key *unstable.Node, l layout) *Node {
	id := tomlMember{table, string(key.Data)}
	if r.members[id] == nil {
		r.members[id] = &Node{Kind: Map, Key: id.key, keyStart: int(key.Raw.Offset), layout: l}
		table.Children = append(table.Children, r.members[id])
	}
	return r.members[id]
}

func (r tomlReader) header(table *Node, expression *unstable.Node) (*Node, error) {
	keys, err := keysOf(expression)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if table.Kind == List && len(table.Children) > 0 {
			table = table.Children[len(table.Children)-1]
		}
		table = r.member(table, key, section)
	}
	if expression.Kind == unstable.ArrayTable {
		item := &Node{Kind: Map, layout: section}
		table.Kind, table.Children = List, append(table.Children, item)
		table = item
	}
	last := keys[len(keys)-1]
	table.keyStart, table.end = int(last.Raw.Offset), endOf(last)
	return table, nil
}

func (r tomlReader) keyValue(node *Node, expression *unstable.Node, depth int) error {
	keys, err := keysOf(expression)
	if err != nil {
		return err
	}
	for _, key := range keys {
		node = r.member(node, key, lines)
		node.end = endOf(expression)
	}
	equals := TOML.skipBlank(r.text, endOf(keys[len(keys)-1]))
	node.start = TOML.skipBlank(r.text, equals+1)
	return r.value(node, expression.Value(), depth+len(keys))
}

func (r tomlReader) value(node *Node, value *unstable.Node, depth int) (err error) {
	if depth > maxDepth {
		return errTooDeep
	}
	node.layout = braces
	switch value.Kind {
	case unstable.String:
		node.Kind, node.Text = String, string(value.Data)
	case unstable.InlineTable:
		node.Kind = Map
		for it := value.Children(); err == nil && it.Next(); {
			err = r.keyValue(node, it.Node(), depth)
		}
	case unstable.Array:
		node.Kind = List
		for it := value.Children(); err == nil && it.Next(); {
			item := &Node{start: int(it.Node().Raw.Offset), end: endOf(it.Node())}
			node.Children = append(node.Children, item)
			err = r.value(item, it.Node(), depth+1)
		}
	default:
		node.Kind, node.Text = Bare, string(value.Data)
	}
	return err
}
