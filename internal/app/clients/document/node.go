package document

import (
	"slices"
	"strconv"
)

// A Kind is the type of a [Node].
type Kind string

// The kinds.
const (
	Null   Kind = "null"
	String Kind = "string"
	// Bare is a number, boolean or date, kept as it was written.
	Bare Kind = "bare"
	List Kind = "list"
	Map  Kind = "map"
)

// A Node is a value in any of the formats. Nil is an absent value, and safe to read.
type Node struct {
	Kind Kind `json:"kind"`
	// Key is set in the children of a map.
	Key      string  `json:"key,omitempty"`
	Text     string  `json:"text,omitempty"`
	Children []*Node `json:"children,omitempty"`

	// The offsets of its key, its value and its end. All are zero if it is
	// written elsewhere, as behind a YAML alias.
	keyStart, start, end int
	// lag is what the offsets of all below it are short of.
	lag    int
	layout layout
}

// A layout is how a map's members are written.
type layout int

const (
	// braces holds them between braces and commas.
	braces layout = iota
	// lines gives each a line.
	lines
	// section does too, under a TOML header.
	section
)

// NewString returns a string.
func NewString(text string) *Node { return &Node{Kind: String, Text: text} }

// NewList returns a list of strings.
func NewList(items ...string) *Node {
	list := &Node{Kind: List}
	for _, item := range items {
		list.Children = append(list.Children, NewString(item))
	}
	return list
}

// NewMap returns an empty map.
func NewMap() *Node { return &Node{Kind: Map} }

// With returns a copy of a map in which key leads to value.
func (n *Node) With(key string, value *Node) *Node { return n.with([]string{key}, value) }

// Is reports whether n exists and is of one of the kinds.
func (n *Node) Is(kinds ...Kind) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// Given reports whether n exists and is not null.
func (n *Node) Given() bool { return n != nil && n.Kind != Null }

// Get follows keys, and indexes written in decimal.
func (n *Node) Get(path ...string) *Node {
	for _, step := range path {
		i := n.index(step)
		if i < 0 {
			return nil
		}
		n = n.Children[i]
	}
	return n
}

// Members returns the children of a map, and nothing for other kinds.
func (n *Node) Members() []*Node {
	if !n.Is(Map) {
		return nil
	}
	return n.Children
}

// Scalar returns the text of a string or bare value, and "" for other kinds.
func (n *Node) Scalar() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Strings returns the scalars in a list.
func (n *Node) Strings() (items []string) {
	if n.Is(List) {
		for _, child := range n.Children {
			if child.Is(String, Bare) {
				items = append(items, child.Text)
			}
		}
	}
	return items
}

func (n *Node) index(step string) int {
	if i, err := strconv.Atoi(step); n.Is(List) && err == nil && i >= 0 && i < len(n.Children) {
		return i
	}
	return slices.IndexFunc(n.Members(), func(child *Node) bool { return child.Key == step })
}

// Equal compares values. The order of a map's members does not count.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	if n.Kind != other.Kind || n.Text != other.Text || len(n.Children) != len(other.Children) {
		return false
	}
	for i, child := range n.Children {
		counterpart := other.Children[i]
		if n.Kind == Map && counterpart.Key != child.Key {
			counterpart = other.Get(child.Key)
		}
		if !child.Equal(counterpart) {
			return false
		}
	}
	return true
}

// with returns a copy in which path, whose parent must exist, leads to value.
func (n *Node) with(path []string, value *Node) *Node {
	i := n.index(path[0])
	if len(path) > 1 {
		value = n.Children[i].with(path[1:], value)
	}
	changed := *n
	changed.Children = slices.Clone(n.Children)
	if value == nil {
		changed.Children = slices.Delete(changed.Children, i, i+1)
		return &changed
	}
	member := *value
	member.Key = path[0]
	if i < 0 {
		changed.Children = append(changed.Children, &member)
	} else {
		changed.Children[i] = &member
	}
	return &changed
}

// lastOfEach drops members whose key comes again, as the clients' parsers do.
func lastOfEach(members []*Node) []*Node {
	last := make(map[string]*Node, len(members))
	for _, member := range members {
		last[member.Key] = member
	}
	return slices.DeleteFunc(members, func(member *Node) bool { return last[member.Key] != member })
}
