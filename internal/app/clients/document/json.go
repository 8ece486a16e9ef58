package document

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

func parseJSON(text string) (*Node, error) {
	if JSON.skipBlank(text, 0) == len(text) {
		return nil, nil
	}
	if err := checkJSONLimits(text); err != nil {
		return nil, err
	}
	// The parser wants a last comment to end in a line break.
	value, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return nil, explainJSON(err)
	}
	return fromJSON(value), nil
}

// checkJSONLimits goes first because the parser recurses without a limit.
func checkJSONLimits(text string) error {
	depth, nodes := 0, 0
	for at := JSON.skipBlank(text, 0); at < len(text); at = JSON.skipBlank(text, at+1) {
		switch text[at] {
		case '"':
			at = quotedEnd(text, at) - 1
		case '{', '[':
			depth++
			if depth > maxDepth {
				return errTooDeep
			}
		case '}', ']':
			depth--
		case ',':
			nodes++
			if nodes > maxNodes {
				return errTooLarge
			}
		}
	}
	return nil
}

// explainJSON leaves out the text that the parser quotes after a colon.
func explainJSON(err error) error {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	cause, literal, _ := strings.Cut(fmt.Sprint(errors.Unwrap(err)), ": ")
	if strings.Contains(literal, `\`) {
		cause += " (a backslash must be doubled)"
	}
	return fmt.Errorf("line %d, column %d: %s", line, column, cause)
}

func fromJSON(value hujson.Value) *Node {
	node := &Node{start: value.StartOffset, end: value.EndOffset}
	switch v := value.Value.(type) {
	case *hujson.Object:
		for _, member := range v.Members {
			child := fromJSON(member.Value)
			child.Key, child.keyStart = fromJSON(member.Name).Text, member.Name.StartOffset
			node.Children = append(node.Children, child)
		}
		node.Kind, node.Children = Map, lastOfEach(node.Children)
	case *hujson.Array:
		node.Kind = List
		for _, element := range v.Elements {
			node.Children = append(node.Children, fromJSON(element))
		}
	case hujson.Literal:
		switch v.Kind() {
		case 'n':
			node.Kind = Null
		case '"':
			node.Kind, node.Text = String, v.String()
		default:
			node.Kind, node.Text = Bare, string(v)
		}
	}
	return node
}
