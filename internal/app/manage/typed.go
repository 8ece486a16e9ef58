package manage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

// A Typed is a server as the user gives it on the command line. Its values may hold
// {secret:NAME}, {env:NAME} and {workspace}.
type Typed struct {
	// Words is the command line, with Env as NAME=value or, to pass one on, NAME.
	Words, Env []string
	// Secrets are variables that take the secret of the same name.
	Secrets []string
	// URL is in place of those, with Headers as "Name: value".
	URL     string
	Headers []string
	// Dir is where relative paths start.
	Dir string
}

// Describe is an [Addition.Describe]. Its errors quote no value.
func (t Typed) Describe(keep func(variable, value string) dialect.Text) (*dialect.Entry, error) {
	text := func(variable, written string, named bool) dialect.Text {
		text := dialect.Scan(written, placeholder)
		if _, value := redact.Split(written); text.IsLiteral() && redact.Likely(named, value) {
			return keep(variable, written)
		}
		return text
	}
	e := &dialect.Entry{}
	if t.URL != "" {
		e.URL = text("URL", t.URL, false)
	}
	for _, header := range t.Headers {
		name, value, ok := strings.Cut(header, ":")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, errors.New("--header takes 'Name: value'")
		}
		e.Headers = append(e.Headers, dialect.Pair{Name: name, Value: text(serverblock.VariableName(name), strings.TrimSpace(value), redact.Name(name))})
	}
	for i, word := range t.Words {
		if word = t.anchored(word, i == 0); i == 0 {
			e.Command = dialect.Scan(word, placeholder)
		} else {
			e.Args = append(e.Args, text(fmt.Sprint("ARG_", i), word, redact.Word(t.Words, i)))
		}
	}
	for _, variable := range t.Env {
		switch name, value, assigns := strings.Cut(variable, "="); {
		case name == "":
			return nil, errors.New("--env takes NAME=value, or NAME to pass one on")
		case assigns:
			e.Env = append(e.Env, dialect.Pair{Name: name, Value: text(name, value, redact.Name(name))})
		default:
			e.PassEnv = append(e.PassEnv, name)
		}
	}
	for _, name := range t.Secrets {
		if strings.Contains(name, "=") {
			return nil, errors.New("--secret takes a variable's name, and asks for its value")
		}
		e.Env = append(e.Env, dialect.Pair{Name: name, Value: dialect.Text{Parts: []dialect.Part{{Kind: dialect.Secret, Value: name}}}})
	}
	return e, nil
}

// anchored makes the path of a program or script absolute, since the server will run
// in its client's folder and not in this one.
func (t Typed) anchored(word string, isCommand bool) string {
	path := filepath.Join(t.Dir, word)
	info, err := os.Stat(path)
	looksLikePath := strings.ContainsAny(word, `/\`) || !isCommand && filepath.Ext(word) != ""
	if err == nil && info.Mode().IsRegular() && looksLikePath && !filepath.IsAbs(word) {
		return path
	}
	return word
}

func placeholder(text string) (dialect.Part, int) {
	rest, opens := strings.CutPrefix(text, "{")
	if !opens {
		return dialect.Part{}, 0
	}
	inside, _, closed := strings.Cut(rest, "}")
	kind, name, _ := strings.Cut(inside, ":")
	part := dialect.Part{Value: name}
	switch {
	case closed && inside == "workspace":
		part.Kind = dialect.Workspace
	case closed && kind == "secret" && name != "":
		part.Kind = dialect.Secret
	case closed && kind == "env" && name != "":
		part.Kind = dialect.Variable
	default:
		return part, 0
	}
	return part, len(inside) + len("{}")
}
