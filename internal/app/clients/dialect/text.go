package dialect

import (
	"path/filepath"
	"strings"
)

// A Text is a value that may refer to variables. The zero Text is absent.
type Text struct {
	// Written is how the client's file has it. It is empty if the text was put
	// together from several keys.
	Written string
	// Path leads to it from the entry; nil if it is only a part of a value.
	Path  []string
	Parts []Part
}

// A Part is literal text or one reference.
type Part struct {
	Kind PartKind
	// Value is the text, the variable's or secret's name, the file's path or the reference.
	Value string
	// Default stands in for an unset variable, if it is not nil.
	Default *string
}

// A PartKind says what a [Part] stands for.
type PartKind int

// The kinds of part.
const (
	Literal PartKind = iota
	Variable
	// Workspace is the folder that the client has open.
	Workspace
	// File is the content of a file.
	File
	// Private is a value that only the client has, such as an input of VS Code.
	Private
	// Secret is one of mcpherd's own, by name. No client's file has any.
	Secret
)

// Plain returns a text without references.
func Plain(text string) Text { return Text{Written: text, Parts: []Part{{Value: text}}} }

// Env returns a reference to a variable.
func Env(name string) Text { return Text{Parts: []Part{{Kind: Variable, Value: name}}} }

// Given reports whether the text is present, if only as an empty one.
func (t Text) Given() bool { return t.Parts != nil }

// IsLiteral reports whether the text has no references.
func (t Text) IsLiteral() bool {
	return len(t.Parts) == 0 || len(t.Parts) == 1 && t.Parts[0] == Part{Value: t.Written}
}

// Parse finds the references that this client would expand. All else is literal.
func (c Client) Parse(written string) Text {
	return Scan(written, c.reference)
}

// Scan splits text at its references. reference reads one at the start of its
// argument, and returns a length of 0 if there is none.
func Scan(written string, reference func(string) (part Part, length int)) Text {
	t := Text{Written: written}
	literalStart := 0
	for at := 0; at < len(written); {
		part, length := reference(written[at:])
		if length == 0 {
			at++
			continue
		}
		if at > literalStart {
			t.Parts = append(t.Parts, Part{Value: written[literalStart:at]})
		}
		t.Parts = append(t.Parts, part)
		at += length
		literalStart = at
	}
	if literalStart < len(written) || written == "" {
		t.Parts = append(t.Parts, Part{Value: written[literalStart:]})
	}
	return t
}

// maxReference bounds the search for a closing brace.
const maxReference = 4096

// reference reads one at the start of text. Its length is 0 if there is none.
func (c Client) reference(text string) (part Part, length int) {
	opening := "${"
	if c == OpenCode {
		opening = "{"
	}
	if rest, ok := strings.CutPrefix(text[:min(len(text), maxReference)], opening); ok {
		if inside, _, closed := strings.Cut(rest, "}"); closed {
			if part, ok := c.braced(inside); ok {
				return part, len(opening) + len(inside) + len("}")
			}
		}
	}
	if rest, ok := strings.CutPrefix(text, "$"); ok && c == Gemini {
		if name := leadingName(rest); name != "" {
			// Gemini leaves it alone if it is unset, and it may well be part of a password.
			return Part{Kind: Variable, Value: name, Default: new("$" + name)}, len("$" + name)
		}
	}
	return Part{}, 0
}

func (c Client) braced(inside string) (Part, bool) {
	editor := c == Cursor || c == VSCode
	name, prefixed := strings.CutPrefix(inside, "env:")
	path, isFile := strings.CutPrefix(inside, "file:")
	switch {
	case prefixed && isName(name):
		return Part{Kind: Variable, Value: name}, editor || c == Windsurf || c == OpenCode || c == Hermes
	case isFile && (c == Windsurf || c == OpenCode):
		return Part{Kind: File, Value: path}, true
	case editor && (inside == "workspaceFolder" || inside == "workspaceRoot"):
		return Part{Kind: Workspace}, true
	case editor && inside == "userHome":
		return Part{Kind: Variable, Value: HomeVariable()}, true
	case editor && (inside == "pathSeparator" || inside == "/"):
		return Part{Value: string(filepath.Separator)}, true
	case editor:
		kind, _, _ := strings.Cut(inside, ":")
		private := inside == "workspaceFolderBasename" || inside == "cwd" ||
			kind == "input" || kind == "config" || kind == "command" || kind == "workspaceFolder"
		return Part{Kind: Private, Value: inside}, private
	}
	part := Part{Kind: Variable, Value: inside}
	if name, fallback, ok := strings.Cut(inside, ":-"); ok && c != Hermes {
		part.Value, part.Default = name, &fallback
	}
	return part, isName(part.Value) && (c == ClaudeCode || c == Gemini || c == Hermes)
}

// readPercents finds each %NAME% in the variables and headers, which Gemini expands
// there on Windows, and empties if it is unset.
func (e *Entry) readPercents() {
	reference := func(text string) (Part, int) {
		if rest, opens := strings.CutPrefix(text, "%"); opens {
			if name := leadingName(rest); name != "" && strings.HasPrefix(rest[len(name):], "%") {
				return Part{Kind: Variable, Value: name, Default: new("")}, len("%" + name + "%")
			}
		}
		return Gemini.reference(text)
	}
	for _, pairs := range [][]Pair{e.Env, e.Headers} {
		for i, pair := range pairs {
			if pair.Value.Written != "" {
				pairs[i].Value.Parts = Scan(pair.Value.Written, reference).Parts
			}
		}
	}
}

// HomeVariable names the variable that holds the home folder on this system.
func HomeVariable() string {
	if filepath.Separator == '\\' {
		return "USERPROFILE"
	}
	return "HOME"
}

func isName(text string) bool { return text != "" && leadingName(text) == text }

func leadingName(text string) string {
	for i, r := range text {
		if letter := r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'; !letter && (i == 0 || r < '0' || r > '9') {
			return text[:i]
		}
	}
	return text
}
