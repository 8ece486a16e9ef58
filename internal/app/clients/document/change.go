package document

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// errLayout reports a value that cannot be changed alone, such as one that a
// YAML alias shares with another.
var errLayout = errors.New("cannot be changed in place without changing something else")

// A Change is what it takes to undo one [Document.Set]. It is stored as JSON.
type Change struct {
	Path []string `json:"path"`
	// Before and After are nil for an absent value.
	Before *Node `json:"before"`
	After  *Node `json:"after"`
	// Old is the source text that became New, at Offset.
	Old    string `json:"old"`
	New    string `json:"new"`
	Offset int    `json:"offset"`
	// Member is how a deleted value was written, with its key.
	Member string `json:"member,omitempty"`
}

// Set returns a version in which path leads to value, or to nothing if that is
// nil. The path's parent must exist.
func (d *Document) Set(path []string, value *Node) (*Document, Change, error) {
	d = d.locate(path)
	parent, key := d.Root.Get(path[:len(path)-1]...), path[len(path)-1]
	change := Change{Path: path, Before: parent.Get(key), After: value}
	if change.Before.Equal(value) {
		return d, change, nil
	}
	if parent.Is(Map) || parent.Is(List) && value != nil {
		if file, ok := d.splice(parent, key, value); ok {
			if changed := d.ifMeans(file, path, value); changed != nil {
				change.Offset, change.Old, change.New = difference(d.Source(), file.Source())
				return changed, change, nil
			}
		}
	}
	return nil, change, fmt.Errorf("%s %w", key, errLayout)
}

// Revert undoes a change, in a version that may have had others since. It puts
// back the very text, comments included, if the new text is still to be found.
func (d *Document) Revert(c Change) (*Document, error) {
	d = d.locate(c.Path)
	parent := d.Root.Get(c.Path[:len(c.Path)-1]...)
	if parent.Is(Map) && !d.Root.Get(c.Path...).Equal(c.Before) {
		source := d.Source()
		for _, at := range c.places(source, d.SourceOffset(cmp.Or(d.Root.Get(c.Path...), parent).keyStart)) {
			if reverted := d.ifMeans(d.WithSource(source[:at]+c.Old+source[at+len(c.New):]), c.Path, c.Before); reverted != nil {
				return reverted, nil
			}
		}
	}
	reverted, _, err := d.Set(c.Path, c.Before)
	return reverted, err
}

// places returns the likeliest few offsets of the new text: where it was put,
// and those nearest to where the value now is.
func (c Change) places(source string, near int) []int {
	var found []int
	for at := 0; c.New != ""; at++ {
		i := strings.Index(source[at:], c.New)
		if i < 0 {
			break
		}
		at += i
		found = append(found, at)
	}
	distance := func(at int) int {
		if at == c.Offset {
			return -1
		}
		return max(at-near, near-at)
	}
	slices.SortFunc(found, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	return found[:min(len(found), 5)]
}

// difference returns the part in which two texts differ, with a little on each
// side by which to find it again.
func difference(before, after string) (offset int, removed, added string) {
	const context, stride = 4, 4096
	shorter := min(len(before), len(after))
	head, tail := 0, 0
	for head+stride <= shorter && before[head:][:stride] == after[head:][:stride] {
		head += stride
	}
	for head < shorter && before[head] == after[head] {
		head++
	}
	for tail+stride <= shorter-head && before[len(before)-tail-stride:][:stride] == after[len(after)-tail-stride:][:stride] {
		tail += stride
	}
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	head, tail = max(head-context, 0), max(tail-context, 0)
	for head > 0 && !utf8.RuneStart(before[head]) {
		head--
	}
	for tail > 0 && !utf8.RuneStart(before[len(before)-tail]) {
		tail--
	}
	// Without copies, each change would keep two whole versions in memory.
	return head, strings.Clone(before[head : len(before)-tail]), strings.Clone(after[head : len(after)-tail])
}
