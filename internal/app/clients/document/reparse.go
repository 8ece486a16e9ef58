package document

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

// ifMeans parses file, and returns nil unless it is d but for value at path.
func (d *Document) ifMeans(file textfile.File, path []string, value *Node) *Document {
	above := path[:len(path)-1]
	d = d.locate(above)
	if parent, ok := d.reparse(file, above); ok {
		old := d.Root.Get(above...)
		if !parent.Equal(old.with(path[len(above):], value)) {
			return nil
		}
		return &Document{File: file, Format: d.Format, Root: d.Root.resized(above, parent, parent.end-old.end)}
	}
	changed, err := Parse(file, d.Format)
	if err != nil || !changed.Root.Equal(d.Root.with(path, value)) {
		return nil
	}
	return changed
}

// reparse parses only the value at path, if the text around it is as it was. That is
// sound for JSON alone, where a value has no bearing on any other. It matters there,
// as Claude Code's servers lie among megabytes of history.
func (d *Document) reparse(file textfile.File, path []string) (*Node, bool) {
	old := d.Root.Get(path...)
	if d.Format != JSON || len(path) == 0 || !old.Is(Map, List) {
		return nil, false
	}
	text, headKept := strings.CutPrefix(file.Text(), d.Text()[:old.start])
	text, tailKept := strings.CutSuffix(text, d.Text()[old.end:])
	if !headKept || !tailKept {
		return nil, false
	}
	node, err := parseJSON(text)
	if err != nil || !node.Is(old.Kind) || node.start != 0 || node.end != len(text) {
		return nil, false
	}
	node = node.moved(old.start)
	node.Key, node.keyStart = old.Key, old.keyStart
	return node, true
}

// resized returns a copy in which path leads to a value that is longer by growth.
func (n *Node) resized(path []string, value *Node, growth int) *Node {
	if len(path) == 0 {
		return value
	}
	changed, at := *n, n.index(path[0])
	changed.end, changed.Children = n.end+growth, slices.Clone(n.Children)
	changed.Children[at] = n.Children[at].resized(path[1:], value, growth)
	for i := at + 1; i < len(n.Children); i++ {
		changed.Children[i] = n.Children[i].moved(growth)
	}
	return &changed
}

// moved returns a copy that is written further on. Its children follow only when
// [Document.locate] comes by, so a change costs nothing for the values that it passes.
func (n *Node) moved(distance int) *Node {
	m := *n
	m.start, m.end, m.lag = n.start+distance, n.end+distance, n.lag+distance
	if n.keyStart > 0 {
		m.keyStart += distance
	}
	return &m
}

// locate returns the same version, with true offsets in the values on the way to
// path and in their children. Whatever reads offsets calls it first.
func (d *Document) locate(path []string) *Document {
	return &Document{File: d.File, Format: d.Format, Root: d.Root.caughtUp(path)}
}

func (n *Node) caughtUp(path []string) *Node {
	c := *n
	c.lag, c.Children = 0, slices.Clone(n.Children)
	for i := 0; n.lag != 0 && i < len(c.Children); i++ {
		c.Children[i] = c.Children[i].moved(n.lag)
	}
	if len(path) > 0 {
		if i := c.index(path[0]); i >= 0 {
			c.Children[i] = c.Children[i].caughtUp(path[1:])
		}
	}
	return &c
}
