package serverblock

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A layout collects the lines of a block, and formats them in the usual way.
// hclwrite could, but what it imports costs every process 200 KB at its start.
type layout struct {
	lines []line
	depth int
}

// A line is "key = text", or text alone.
type line struct {
	depth     int
	key, text string
}

func (l *layout) add(text string)       { l.set("", text) }
func (l *layout) set(key, value string) { l.lines = append(l.lines, line{l.depth, key, value}) }

func (l *layout) open(header string) {
	l.add(header + " {")
	l.depth++
}

func (l *layout) end() {
	l.depth--
	l.add("}")
}

// list gives each item a line if one would be too long for all.
func (l *layout) list(key string, items []string) {
	const width = 84
	if inline := "[" + strings.Join(items, ", ") + "]"; len(inline) <= width {
		l.set(key, inline)
		return
	}
	l.add(key + " = [")
	for _, item := range items {
		l.add("  " + item + ",")
	}
	l.add("]")
}

func (l *layout) quotedList(key string, texts []string) {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = quote(text)
	}
	l.list(key, items)
}

// format aligns the equals signs of neighbouring lines.
func format(lines []line) string {
	var b strings.Builder
	width := 0
	for i, l := range lines {
		if i == 0 || lines[i-1].key == "" {
			width = 0
			for j := i; j < len(lines) && lines[j].key != ""; j++ {
				width = max(width, utf8.RuneCountInString(lines[j].key))
			}
		}
		switch indent := strings.Repeat("  ", l.depth+1); {
		case l.key != "":
			fmt.Fprintf(&b, "%s%-*s = %s", indent, width, l.key, l.text)
		case l.text != "":
			b.WriteString(indent + l.text)
		}
		b.WriteByte('\n')
	}
	return b.String()
}
