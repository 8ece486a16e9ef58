package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

// A reader takes typed values out of an entry, and notes which keys it has read.
// The first mistake becomes the entry's Err, and never quotes a value.
type reader struct {
	*Entry
	read [][]string
}

func (r *reader) fail(path []string, complaint string) {
	r.Err = cmp.Or(r.Err, fmt.Errorf("%s %s", strings.Join(path, "."), complaint))
}

// take returns nil for null too.
func (r *reader) take(path ...string) *document.Node {
	node := r.Node.Get(path...)
	if !node.Given() {
		return nil
	}
	r.read = append(r.read, path)
	return node
}

// first returns the first of the keys that the entry has, or else the first.
func (r *reader) first(keys ...string) string {
	return keys[max(0, slices.IndexFunc(keys, func(key string) bool { return r.Node.Get(key).Given() }))]
}

func (r *reader) text(path ...string) Text { return r.textOf(r.take(path...), path) }

// setting is text for a key whose empty value means nothing.
func (r *reader) setting(path ...string) Text {
	if text := r.text(path...); text.Written != "" {
		return text
	}
	return Text{}
}

func (r *reader) textOf(node *document.Node, path []string) Text {
	switch {
	case node == nil:
		return Text{}
	case !node.Is(document.String, document.Bare):
		r.fail(path, "must be text")
	case strings.ContainsRune(node.Text, 0):
		r.fail(path, "holds a NUL character")
	}
	text := r.Client.Parse(node.Text)
	text.Path = path
	return text
}

// children returns those of a list or map. An empty one of either will do.
func (r *reader) children(path []string, kind document.Kind) []*document.Node {
	node := r.take(path...)
	if node == nil {
		return nil
	}
	if node.Kind != kind && (node.Text != "" || len(node.Children) > 0) {
		r.fail(path, "must be a "+string(kind))
		return nil
	}
	return node.Children
}

func (r *reader) list(path ...string) (items []Text) {
	for i, item := range r.children(path, document.List) {
		if item.Given() {
			items = append(items, r.textOf(item, append(slices.Clone(path), strconv.Itoa(i))))
		}
	}
	return items
}

func (r *reader) pairs(path ...string) (pairs []Pair) {
	for _, member := range r.children(path, document.Map) {
		if member.Given() {
			pairs = append(pairs, Pair{Name: member.Key, Value: r.textOf(member, append(slices.Clone(path), member.Key))})
		}
	}
	return pairs
}

// names takes one name as a list of one. It is nil only if the key is absent.
func (r *reader) names(path ...string) []string {
	switch node := r.take(path...); {
	case node == nil:
		return nil
	case node.Is(document.String):
		return []string{node.Text}
	}
	names := []string{}
	for _, item := range r.list(path...) {
		names = append(names, item.Written)
	}
	return names
}

func (r *reader) flag(key string, absent bool) bool {
	node := r.take(key)
	if node == nil {
		return absent
	}
	switch strings.ToLower(strings.TrimSpace(node.Text)) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	r.fail([]string{key}, "must be true or false")
	return absent
}

// duration leaves an unreadable one unread, so that it is reported and no more.
func (r *reader) duration(into *time.Duration, unit time.Duration, path ...string) bool {
	const longest = 100 * 365 * 24 * time.Hour
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(r.Node.Get(path...).Scalar()), "_", ""), 64)
	valid := err == nil && number >= 0 && number <= float64(longest/unit)
	if valid {
		r.take(path...)
		*into = time.Duration(number * float64(unit)).Round(time.Millisecond)
	}
	return valid
}

// unread lists the keys under path that hold something and were not taken.
func (r *reader) unread(path []string) (keys []string) {
	for _, member := range r.Node.Get(path...).Members() {
		at := append(slices.Clone(path), member.Key)
		switch {
		case member.Text == "" && len(member.Children) == 0:
		case slices.ContainsFunc(r.read, func(read []string) bool { return slices.Equal(read, at) }):
		case slices.ContainsFunc(r.read, func(read []string) bool { return len(read) > len(at) && slices.Equal(read[:len(at)], at) }):
			keys = append(keys, r.unread(at)...)
		default:
			keys = append(keys, strings.Join(at, "."))
		}
	}
	return keys
}
