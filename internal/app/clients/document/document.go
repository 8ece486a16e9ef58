// Package document reads JSON with comments, TOML and YAML into one kind of tree,
// and changes single values in place.
//
// A change is a splice of the text. The result is parsed again, and refused unless
// it means exactly what was asked for, so no layout can make a change go wrong.
package document

import (
	"fmt"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

// The limits on a file. Claude Code keeps its history beside its servers.
const (
	maxSize  = 64 << 20
	maxDepth = 200
	maxNodes = 4_000_000
)

var (
	errTooDeep  = fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	errTooLarge = fmt.Errorf("it holds more than %d values", maxNodes)
)

// A Format is a syntax.
type Format string

// The formats. JSON may have comments and trailing commas.
const (
	JSON Format = "JSON"
	TOML Format = "TOML"
	YAML Format = "YAML"
)

// A Document is one version of a file, parsed.
type Document struct {
	textfile.File
	Format Format
	// Root is a map, which is empty for an empty file.
	Root *Node
}

// Open reads and parses a file.
func Open(path string, format Format) (*Document, error) {
	file, err := textfile.Load(path, maxSize)
	if err != nil {
		return nil, err
	}
	return Parse(file, format)
}

// Parse parses a file. Its errors give a place but no value, which may be a secret.
func Parse(file textfile.File, format Format) (*Document, error) {
	parse := parseJSON
	switch format {
	case TOML:
		parse = parseTOML
	case YAML:
		parse = parseYAML
	}
	root, err := parse(file.Text())
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read as %s: %w%s", file.Path, format, err, pasteHint(file.Text(), format))
	case !root.Given():
		root = &Node{Kind: Map}
	case root.Kind != Map:
		return nil, fmt.Errorf("%s is no client's configuration: it holds a %s value, not settings by name", file.Path, root.Kind)
	}
	return &Document{File: file, Format: format, Root: root}, nil
}

func pasteHint(text string, format Format) string {
	switch {
	case strings.HasPrefix(text, "```"):
		return "; remove the Markdown fence around it"
	case format == YAML && strings.Contains(text, "\n\t"):
		return "; it is indented with tabs, which YAML does not allow"
	case strings.ContainsAny(text, "“”‘’"):
		return "; it has curly quotes, which may have to be straight ones"
	case strings.ContainsAny(text, "\u00A0\u202F\u200B"):
		return "; it has no-break or invisible spaces, which may have to be plain ones"
	}
	return ""
}

// skipBlank returns the first offset from at that is in no white space or comment.
func (f Format) skipBlank(text string, at int) int {
	for at < len(text) {
		switch rest := text[at:]; {
		case rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n':
			at++
		case f.isLineComment(rest):
			at = lineEnd(text, at)
		case f == JSON && strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest[2:], "*/")
			at = len(text) - len(after)
		default:
			return at
		}
	}
	return len(text)
}

func (f Format) isLineComment(text string) bool {
	if f == JSON {
		return strings.HasPrefix(text, "//")
	}
	return strings.HasPrefix(text, "#")
}

// quotedEnd returns the offset after the double-quoted string that starts at start.
func quotedEnd(text string, start int) int {
	for at := start + 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(text)
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(text)
}

func isBlank(text string) bool { return strings.Trim(text, " \t") == "" }
