package serverblock

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
)

// resolve leaves only the kinds of part that HCL has.
func (b *Block) resolve(text dialect.Text) []dialect.Part {
	parts := slices.Clone(text.Parts)
	for i, part := range parts {
		switch {
		case part.Kind == dialect.Literal && !norm.NFC.IsNormalString(part.Value):
			b.notef("%s has text that is not in Unicode's form NFC, and will reach the server in that form", strings.Join(text.Path, "."))
		case part.Kind == dialect.Workspace && b.entry.Project != "":
			parts[i] = dialect.Part{Value: b.entry.Project}
		case part.Kind == dialect.File:
			parts[i] = dialect.Part{Kind: dialect.Variable, Value: VariableName("file_" + filepath.Base(part.Value))}
			b.notef("not carried over: the content of %s; set the variable %s to it", part.Value, parts[i].Value)
		case part.Kind == dialect.Private:
			parts[i] = dialect.Part{Kind: dialect.Variable, Value: VariableName(part.Value)}
			b.notef("not carried over: ${%s}, which only the client knows; set the variable %s to it", part.Value, parts[i].Value)
		}
	}
	return parts
}

// within anchors a relative path, which HCL would take from its own file's folder.
func within(dir string, path []dialect.Part) []dialect.Part {
	switch {
	case dir == "" || !isRelative(path):
		return path
	case len(path) == 1:
		return []dialect.Part{{Value: filepath.Join(dir, path[0].Value)}}
	}
	return append([]dialect.Part{{Value: dir + string(filepath.Separator)}}, path...)
}

func isRelative(path []dialect.Part) bool {
	if len(path) == 0 || path[0].Kind != dialect.Literal {
		return false
	}
	// Another system's absolute path is better left as it is.
	start := path[0].Value
	return strings.IndexAny(start, `/\~`) != 0 && strings.Index(start, ":") != 1
}

// VariableName spells text as a variable.
func VariableName(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return '_'
		}
		return unicode.ToUpper(r)
	}, text)
}
