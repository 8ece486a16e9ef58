package serverblock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/configfile/edit"
)

// A Stored is an entry's variable that its server now takes from a secret.
type Stored struct {
	Variable string `json:"variable"`
	// The variable's value is Prefix and then the secret of this name.
	Prefix string `json:"prefix,omitempty"`
	Secret string `json:"secret"`
}

func (s Stored) expression() string {
	secret := dialect.Part{Kind: dialect.Secret, Value: s.Secret}
	if s.Prefix == "" {
		return reference(secret)
	}
	return expression([]dialect.Part{{Value: s.Prefix}, secret})
}

// Bind makes a server use the secret wherever it used the variable.
func (s Stored) Bind(server edit.Server) (edit.File, error) {
	if !strings.HasPrefix(s.Variable, "MCPHERD_") {
		return server.AddEnv(s.Variable, mapKey(s.Variable), s.expression())
	}
	if !slices.Contains(server.Calls("env"), s.Variable) {
		return edit.File{}, fmt.Errorf("the block of %q does not use it", server.Label)
	}
	return server.ReplaceCalls("env", s.Variable, s.expression()), nil
}

// PassOn has a server get one more of its client's variables.
func PassOn(server edit.Server, variable string) (edit.File, error) {
	return server.AddPassEnv(quote(variable))
}

// Copy adds a copy of a server, with all that the user has changed in it, for an
// entry that has secrets of its own. The copy takes those from variables again.
func (f *File) Copy(label string, e *dialect.Entry, stored []Stored) (Placed, bool) {
	original, ok := f.block(label)
	if !ok {
		return Placed{}, false
	}
	label = f.freeLabel(e)
	text := original.CopyAs(quote(label))
	for _, s := range stored {
		// A variable that is passed as it is needs no line.
		lines := slices.Collect(strings.Lines(text))
		lines = slices.DeleteFunc(lines, func(line string) bool {
			return strings.Join(strings.Fields(line), " ") == mapKey(s.Variable)+" = "+s.expression()
		})
		text = strings.ReplaceAll(strings.Join(lines, ""), s.expression(), expression(dialect.Env(s.Variable).Parts))
		if strings.Contains(text, "secret("+quote(s.Secret)+")") {
			return Placed{}, false
		}
	}
	return f.add(Placed{Label: label, Name: label, HCL: text, workspaces: []string{e.Project}}), true
}
