package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

// splice makes the text of a change. Its caller checks the result.
func (d *Document) splice(parent *Node, key string, value *Node) (textfile.File, bool) {
	old := parent.Get(key)
	written := old != nil && old.end > 0
	switch {
	case value == nil:
		return d.remove(parent, old), written
	case !written:
		return d.insert(parent, d.Format.member(key, value)), parent.Kind == Map
	case old.start == 0 || old.start > old.end:
		return d.File, false
	}
	text := d.Format.Render(value)
	if comments := d.commentsIn(old); len(comments) > 0 && value.Kind == List {
		next := "\n" + d.indentAt(old.keyStart) + "  "
		text = "[" + next + strings.Join(comments, next) + next + text[len("["):]
	}
	if d.Format == YAML && d.Text()[old.start-1] == ':' {
		text = " " + text
	}
	return d.Splice(old.start, old.end, text), true
}

// commentsIn returns the comments between the items of a list of scalars.
func (d *Document) commentsIn(list *Node) (comments []string) {
	text, items := d.Text()[:list.end], list.Children
	for at := list.start; list.Kind == List && at < len(text); {
		start := at
		switch {
		case len(items) > 0 && at >= items[0].start:
			at, items = max(at, items[0].end), items[1:]
		case d.Format.isLineComment(text[at:]):
			at = lineEnd(text, at)
			comments = append(comments, text[start:at])
		case d.Format == JSON && strings.HasPrefix(text[at:], "/*"):
			_, after, _ := strings.Cut(text[at+len("/*"):], "*/")
			at = len(text) - len(after)
			comments = append(comments, text[start:at])
		default:
			at++
		}
	}
	return comments
}

// insert adds a member after the last one, laid out as that is.
func (d *Document) insert(parent *Node, member string) textfile.File {
	text := d.Text()
	var last *Node
	for _, child := range parent.Children {
		if child.end > 0 && child.layout != section && (last == nil || child.end > last.end) {
			last = child
		}
	}
	switch {
	case last == nil && parent.layout == braces:
		at := min(parent.start+len("{"), len(text))
		return d.Splice(at, at, member)
	case last == nil:
		at := lineEnd(text, parent.keyStart)
		return d.Splice(at, at, "\n"+member)
	}
	// In TOML, the lead includes the first parts of a dotted key.
	lead, end := text[lineStart(text, last.keyStart):last.keyStart], lineEnd(text, last.end)
	if parent.layout != braces {
		return d.Splice(end, end, "\n"+lead+member)
	}
	rest, hasComma := strings.CutPrefix(strings.TrimLeft(text[last.end:end], " \t"), ",")
	rest = strings.TrimLeft(rest, " \t")
	switch {
	case !isBlank(lead) || rest != "" && !d.Format.isLineComment(rest):
		return d.Splice(last.end, last.end, ", "+member)
	case hasComma:
		return d.Splice(end, end, "\n"+lead+member+",")
	}
	return d.Splice(end, end, "\n"+lead+member).Splice(last.end, last.end, ",")
}

// remove takes out a member with its comma, and its line if that is left blank.
func (d *Document) remove(parent, member *Node) textfile.File {
	text := d.Text()
	start, end := min(member.keyStart, member.end), member.end
	if parent.layout != braces {
		start = lineStart(text, start)
		if member.layout == section {
			end = lineEnd(text, end)
		}
		return d.cut(start, end)
	}
	i, commaBefore := slices.Index(parent.Children, member), len(text)
	if i > 0 {
		commaBefore = d.Format.skipBlank(text, parent.Children[i-1].end)
	}
	if i == len(parent.Children)-1 && commaBefore < start && isBlank(text[commaBefore+1:start]) {
		return d.Splice(commaBefore, end, "")
	}
	if comma := d.Format.skipBlank(text, end); strings.HasPrefix(text[comma:], ",") {
		if !isBlank(text[end:comma]) {
			return d.Splice(comma, comma+1, "").Splice(start, end, "")
		}
		return d.cut(start, len(text)-len(strings.TrimLeft(text[comma+1:], " ")))
	}
	if without := d.cut(start, end); commaBefore < start && commaBefore < len(without.Text()) {
		return without.Splice(commaBefore, commaBefore+1, "")
	}
	return d.cut(start, end)
}

func (d *Document) cut(start, end int) textfile.File {
	text := d.Text()
	if from, to := lineStart(text, start), lineEnd(text, end); isBlank(text[from:start]) && isBlank(text[end:to]) {
		start, end = max(from-1, 0), to
	}
	return d.Splice(start, end, "")
}

// Render writes a value on one line.
func (f Format) Render(n *Node) string {
	items := make([]string, len(n.Children))
	switch n.Kind {
	case String:
		return quote(n.Text)
	case Bare:
		return n.Text
	case List:
		for i, child := range n.Children {
			items[i] = f.Render(child)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case Map:
		for i, child := range n.Children {
			items[i] = f.member(child.Key, child)
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return "null"
}

func (f Format) member(key string, value *Node) string {
	if f == TOML {
		return f.key(key) + " = " + f.Render(value)
	}
	return f.key(key) + ": " + f.Render(value)
}

func (f Format) key(key string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	if f == JSON || key == "" || strings.ContainsFunc(key, special) {
		return quote(key)
	}
	return key
}

// quote uses only the escapes that all three formats have.
func quote(text string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r <= 0xFFFF && !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String() + `"`
}
