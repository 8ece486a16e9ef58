package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// An Origin identifies the entry that a server was made from, in any client's
// spelling, so that the server can be found again however it has been edited.
type Origin struct {
	// Exact covers every value.
	Exact string `json:"exact"`
	// Shape covers the name, and all but the values that stay in the entry. It is
	// empty for a server that holds all its values itself.
	Shape string `json:"shape,omitempty"`
}

// ExactOrigin is that of a server that holds all of the entry's values, some of them
// as these secrets.
func ExactOrigin(e *dialect.Entry, secrets map[string]string) Origin {
	return Origin{Exact: digest(e, secrets)}
}

func originOf(e, served *dialect.Entry) Origin {
	shape := *served
	// What is guessed from the shell differs from one run to the next.
	shape.PassEnv = slices.Clone(e.PassEnv)
	for _, v := range e.Env {
		shape.PassEnv = append(shape.PassEnv, v.Name)
	}
	return Origin{Exact: digest(e, nil), Shape: state.Hash(strings.ToLower(e.Name), fmt.Sprint(e.Cwd.Given()), digest(&shape, nil))}
}

func digest(e *dialect.Entry, secrets map[string]string) string {
	sorted := *e
	byName := func(a, b dialect.Pair) int { return strings.Compare(a.Name, b.Name) }
	sorted.Env, sorted.Headers = slices.SortedFunc(slices.Values(e.Env), byName), slices.SortedFunc(slices.Values(e.Headers), byName)
	parts := []string{e.Project, strings.Join(slices.Sorted(slices.Values(e.PassEnv)), " ")}
	for _, pair := range slices.Concat(sorted.Env, sorted.Headers) {
		parts = append(parts, pair.Name)
	}
	for _, text := range sorted.Texts() {
		var b strings.Builder
		for _, part := range text.Parts {
			switch value, known := secrets[part.Value]; {
			case part.Kind == dialect.Literal:
				b.WriteString(part.Value)
			case part.Kind == dialect.Secret && known:
				b.WriteString(value)
			default:
				fmt.Fprintf(&b, "\x00%d%s\x00", part.Kind, part.Value)
			}
		}
		parts = append(parts, b.String())
	}
	return state.Hash(parts...)
}
