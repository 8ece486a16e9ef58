package document

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A yamlReader works out where values end, since the parser tells only where
// they start.
type yamlReader struct {
	text  string
	nodes int
	// The last place that was asked for. Places come in the order of the text.
	line, column, offset int
}

func parseYAML(text string) (*Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var file, second yaml.Node
	err := decoder.Decode(&file)
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, errors.New("it holds more than one document")
		}
	}
	if !errors.Is(err, io.EOF) {
		// What looks like an alias may be a password that starts with a star.
		cause := strings.TrimPrefix(err.Error(), "yaml: ")
		if before, _, quoted := strings.Cut(cause, "anchor '"); quoted {
			cause = before + "anchor; put a value that starts with * in quotes"
		}
		return nil, errors.New(cause)
	}
	if len(file.Content) == 0 {
		return nil, nil
	}
	r := &yamlReader{text: text, line: 1, column: 1}
	return r.read(file.Content[0], 0, true)
}

// read gives the node and its children offsets only if it is inPlace.
func (r *yamlReader) read(y *yaml.Node, depth int, inPlace bool) (node *Node, err error) {
	r.nodes++
	if r.nodes > maxNodes/10 {
		return nil, errors.New("it holds too many values, counting each use of an alias")
	}
	if depth > maxDepth {
		return nil, errTooDeep
	}
	start := 0
	if inPlace {
		start = r.offsetOf(y)
	}
	switch y.Kind {
	case yaml.AliasNode:
		node, err = r.read(y.Alias, depth+1, false)
	case yaml.MappingNode:
		node, err = r.mapping(y, depth+1, inPlace)
	case yaml.SequenceNode:
		node = &Node{Kind: List, Children: make([]*Node, len(y.Content))}
		for i := 0; err == nil && i < len(y.Content); i++ {
			node.Children[i], err = r.read(y.Content[i], depth+1, inPlace)
		}
	default:
		node = yamlScalar(y)
	}
	if err == nil && inPlace {
		node.start, node.end = start, r.endOf(y, node, start)
	}
	return node, err
}

func yamlScalar(y *yaml.Node) *Node {
	switch y.ShortTag() {
	case "!!null":
		return &Node{Kind: Null}
	case "!!str":
		return NewString(y.Value)
	}
	return &Node{Kind: Bare, Text: y.Value}
}

func (r *yamlReader) mapping(y *yaml.Node, depth int, inPlace bool) (*Node, error) {
	node := &Node{Kind: Map}
	if y.Style&yaml.FlowStyle == 0 {
		node.layout = lines
	}
	var merged []*Node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, err := r.read(y.Content[i], depth, inPlace)
		if err != nil {
			return nil, err
		}
		value := y.Content[i+1]
		child, err := r.read(value, depth, inPlace)
		if err != nil {
			return nil, err
		}
		if inPlace && (isBlock(value) || child.start == child.end) {
			// Whatever replaces it goes right after the colon.
			child.start = min(YAML.skipBlank(r.text, key.end)+1, len(r.text))
			child.end = max(child.end, child.start)
		}
		child.Key, child.keyStart, node.end = key.Text, key.start, child.end
		switch {
		case y.Content[i].ShortTag() != "!!merge":
			node.Children = append(node.Children, child)
		case child.Kind == List:
			for _, source := range child.Children {
				merged = append(source.Members(), merged...)
			}
		default:
			merged = append(child.Members(), merged...)
		}
	}
	node.Children = lastOfEach(append(merged, node.Children...))
	return node, nil
}

func isBlock(y *yaml.Node) bool { return len(y.Content) > 0 && y.Style&yaml.FlowStyle == 0 }

func (r *yamlReader) offsetOf(y *yaml.Node) int {
	for r.offset < len(r.text) && (r.line < y.Line || r.line == y.Line && r.column < y.Column) {
		char, size := utf8.DecodeRuneInString(r.text[r.offset:])
		r.offset, r.column = r.offset+size, r.column+1
		if strings.ContainsRune("\n\u0085\u2028\u2029", char) {
			r.line, r.column = r.line+1, 1
		}
	}
	return r.offset
}

func (r *yamlReader) endOf(y *yaml.Node, node *Node, start int) int {
	at := r.skipProperties(start)
	switch rest := r.text[at:]; {
	case y.Kind == yaml.AliasNode:
		return min(start+len("*")+len(y.Value), len(r.text))
	case y.Kind != yaml.ScalarNode:
		end := max(node.end, at+1)
		if y.Kind == yaml.SequenceNode && len(node.Children) > 0 {
			end = max(end, node.Children[len(node.Children)-1].end)
		}
		if !isBlock(y) {
			end = YAML.skipBlank(r.text, end)
			if strings.HasPrefix(r.text[end:], ",") {
				end = YAML.skipBlank(r.text, end+1)
			}
			end++
		}
		return min(end, len(r.text))
	case y.Style&yaml.DoubleQuotedStyle != 0:
		return quotedEnd(r.text, at)
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return r.afterWords(lineEnd(r.text, at), y.Value)
	case y.Style&yaml.SingleQuotedStyle != 0 && rest != "":
		return r.afterWords(at+1, strings.ReplaceAll(y.Value, "'", "''")+" '")
	case y.Value == "":
		return start
	}
	return r.afterWords(at, y.Value)
}

// skipProperties passes an anchor and a tag.
func (r *yamlReader) skipProperties(at int) int {
	for at < len(r.text) && (r.text[at] == '&' || r.text[at] == '!') {
		length := strings.IndexAny(r.text[at:], " \t\n")
		if length < 0 {
			return len(r.text)
		}
		at = YAML.skipBlank(r.text, at+length)
	}
	return at
}

// afterWords finds the end of a value that may have been folded over lines.
func (r *yamlReader) afterWords(at int, value string) int {
	for word := range strings.FieldsSeq(value) {
		i := strings.Index(r.text[at:], word)
		if i < 0 {
			break
		}
		at += i + len(word)
	}
	return at
}
