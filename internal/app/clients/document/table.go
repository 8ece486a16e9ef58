package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

// Insert returns a version with a map at path, where there is nothing yet. Unlike
// [Document.Set], it makes the maps on the way, and gives each member a line.
func (d *Document) Insert(path []string, value *Node) (*Document, error) {
	if d.Format == JSON && d.Root.end == 0 {
		opened, err := Parse(d.appended("{}\n"), JSON)
		if err != nil {
			return nil, err
		}
		d = opened
	}
	d = d.locate(path)
	at, nested := d.graft(path, value)
	parent, key := d.Root.Get(at[:len(at)-1]...), at[len(at)-1]
	if !parent.Is(Map) {
		return nil, fmt.Errorf("%s must hold settings by name", strings.Join(at[:len(at)-1], "."))
	}
	var file textfile.File
	switch d.Format {
	case JSON:
		file = d.insertJSON(parent, key, nested)
	case TOML:
		file = d.appended(tomlSection(path, value))
	case YAML:
		file = d.insertYAML(parent, key, nested)
	}
	if changed := d.ifMeans(file, at, nested); changed != nil {
		return changed, nil
	}
	changed, _, err := d.Set(at, nested) // What is written on one line grows on it.
	return changed, err
}

// graft returns the first path on the way to path that leads to nothing, and what
// it must lead to.
func (d *Document) graft(path []string, value *Node) ([]string, *Node) {
	for len(path) > 1 && !d.Root.Get(path[:len(path)-1]...).Given() {
		value, path = NewMap().With(path[len(path)-1], value), path[:len(path)-1]
	}
	return path, value
}

// appended adds lines after a blank one. A file that lacks its last line break goes
// on lacking it, so that the lines can be taken out without a trace.
func (d *Document) appended(lines string) textfile.File {
	switch text := d.Text(); {
	case text == "":
	case strings.HasSuffix(text, "\n"):
		lines = "\n" + lines
	default:
		lines = "\n\n" + strings.TrimSuffix(lines, "\n")
	}
	return d.Splice(len(d.Text()), len(d.Text()), lines)
}

// indentAt returns the white space that starts the line of an offset.
func (d *Document) indentAt(at int) string {
	line := d.Text()[lineStart(d.Text(), at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *Document) insertJSON(parent *Node, key string, value *Node) textfile.File {
	text, unit := d.Text(), "  "
	if len(d.Root.Children) > 0 {
		first := d.Root.Children[0].keyStart
		if unit = d.indentAt(first); lineStart(text, first)+len(unit) != first {
			return d.File // It is all on one line.
		}
	}
	inside := text[parent.start:parent.end]
	if len(parent.Children) > 0 {
		last := parent.Children[len(parent.Children)-1]
		if parent.Get(key) != nil || !strings.Contains(inside, "\n") {
			return d.File
		}
		return d.insert(parent, jsonMember(key, value, d.indentAt(last.keyStart), unit))
	}
	outer := d.indentAt(parent.start)
	member := "\n" + outer + unit + jsonMember(key, value, outer+unit, unit)
	if !strings.Contains(inside, "\n") {
		member += "\n" + outer
	}
	return d.Splice(parent.start+len("{"), parent.start+len("{"), member)
}

func jsonMember(key string, value *Node, indent, unit string) string {
	if len(value.Members()) == 0 {
		return JSON.member(key, value)
	}
	var members []string
	for _, child := range value.Children {
		members = append(members, "\n"+indent+unit+jsonMember(child.Key, child, indent+unit, unit))
	}
	return quote(key) + ": {" + strings.Join(members, ",") + "\n" + indent + "}"
}

func tomlSection(path []string, value *Node) string {
	var keys []string
	for _, key := range path {
		keys = append(keys, TOML.key(key))
	}
	lines := []string{"[" + strings.Join(keys, ".") + "]"}
	for _, child := range value.Children {
		lines = append(lines, TOML.member(child.Key, child))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (d *Document) insertYAML(parent *Node, key string, value *Node) textfile.File {
	switch old := parent.Get(key); {
	case len(d.Root.Children) == 0:
		return d.appended(yamlMember(key, value, "") + "\n")
	case parent.layout == braces:
		return d.File
	case old != nil && old.start == old.end:
		at := lineEnd(d.Text(), old.keyStart)
		return d.Splice(at, at, yamlMembers(value, d.indentAt(old.keyStart)+"  "))
	}
	return d.insert(parent, yamlMember(key, value, d.indentAt(parent.Children[len(parent.Children)-1].keyStart)))
}

func yamlMember(key string, value *Node, indent string) string {
	if len(value.Members()) == 0 {
		return YAML.member(key, value)
	}
	return YAML.key(key) + ":" + yamlMembers(value, indent+"  ")
}

func yamlMembers(value *Node, indent string) string {
	var b strings.Builder
	for _, child := range value.Children {
		b.WriteString("\n" + indent + yamlMember(child.Key, child, indent))
	}
	return b.String()
}

// Delete returns a version without the value at path, wherever its parts are written.
// It undoes [Document.Insert]. A parent that is left empty may go too, or become null.
func (d *Document) Delete(path []string) (*Document, Change, error) {
	d = d.locate(path)
	above := path[:len(path)-1]
	parent, node := d.Root.Get(above...), d.Root.Get(path...)
	change := Change{Path: path, Before: node}
	if node == nil {
		return d, change, nil
	}
	file := d.remove(parent, node)
	change.Member = strings.Clone(d.Text()[min(node.keyStart, node.end):node.end])
	switch {
	case d.Format == TOML && parent.layout != braces:
		file, change.Member = cutTable(d.File, node)
	case d.Format == YAML && parent == d.Root && parent.layout == lines:
		file = cutParagraph(d.File, node.keyStart, node.end)
	case d.Format == YAML && parent.layout == lines && node.end > 0:
		file = d.cut(lineStart(d.Text(), node.keyStart), lineEnd(d.Text(), node.end))
	case parent.layout == braces && len(parent.Children) == 1:
		inside := parent.end - (len(d.Text()) - len(file.Text())) - len("}")
		if strings.TrimSpace(file.Text()[parent.start+1:inside]) == "" {
			file = file.Splice(parent.start+1, inside, "")
		}
	}

	changed := d.ifMeans(file, path, nil)
	if len(above) > 0 && len(parent.Children) == 1 && changed == nil {
		changed = cmp.Or(d.ifMeans(file, above, nil), d.ifMeans(file, above, &Node{Kind: Null}))
	}
	if changed == nil {
		return nil, change, fmt.Errorf("%s %w", node.Key, errLayout)
	}
	change.Offset, change.Old, change.New = difference(d.Source(), file.Source())
	return changed, change, nil
}

// cutTable removes a TOML table, which may be spread over sections and dotted keys.
// It also returns those lines.
func cutTable(file textfile.File, table *Node) (_ textfile.File, lines string) {
	var parts []*Node
	var collect func(n *Node, inSection bool)
	collect = func(n *Node, inSection bool) {
		isSection := n.layout == section && n.end > 0
		if isSection || n.layout == braces && !inSection {
			parts = append(parts, n)
		}
		for _, child := range n.Children {
			if n.layout != braces {
				collect(child, isSection || inSection && n.layout != section)
			}
		}
	}
	collect(table, false)
	slices.SortFunc(parts, func(a, b *Node) int { return cmp.Compare(b.keyStart, a.keyStart) })
	for _, part := range parts {
		text := file.Text()
		lines = text[lineStart(text, part.keyStart):lineEnd(text, part.end)] + "\n\n" + lines
		file = cutParagraph(file, part.keyStart, part.end)
	}
	return file, strings.TrimSuffix(lines, "\n")
}

// cutParagraph removes whole lines, with the blank line that set them apart.
func cutParagraph(file textfile.File, start, end int) textfile.File {
	text := file.Text()
	before, after := text[:lineStart(text, start)], text[lineEnd(text, min(end, len(text))):]
	after, endsLine := strings.CutPrefix(after, "\n")
	switch {
	case !endsLine:
		before = strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\n")
	case before == "":
		after = strings.TrimPrefix(after, "\n")
	case strings.HasSuffix(before, "\n\n") && (after == "" || after[0] == '\n'):
		before = strings.TrimSuffix(before, "\n")
	}
	return file.Splice(len(before), len(text)-len(after), "")
}

// Restore undoes a [Document.Delete], in a version that may have had other changes
// since. It puts the very text back in its place if it can, and else at the end.
func (d *Document) Restore(c Change) (*Document, error) {
	d = d.locate(c.Path)
	at, nested := d.graft(c.Path, c.Before)
	parent, source := d.Root.Get(at[:len(at)-1]...), d.Source()
	if !parent.Is(Map) {
		return d.Insert(c.Path, c.Before)
	}
	var attempts []textfile.File
	for _, place := range c.places(source, c.Offset) {
		attempts = append(attempts, d.WithSource(source[:place]+c.Old+source[place+len(c.New):]))
	}
	if d.Format == TOML {
		attempts = append(attempts, d.appended(c.Member))
	} else {
		attempts = append(attempts, d.insert(parent, c.Member))
	}
	for _, attempt := range attempts {
		if restored := d.ifMeans(attempt, at, nested); restored != nil {
			return restored, nil
		}
	}
	return d.Insert(c.Path, c.Before)
}
