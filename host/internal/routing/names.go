package routing

import (
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const (
	// maxName leaves room for the prefix that a client adds, within the 64
	// characters that models accept.
	maxName   = 48
	hashSize  = 8
	separator = "__"
)

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9_-]`)

func flatten(prefix, name string) string {
	return unsafeInName().ReplaceAllString(prefix+separator+name, "_")
}

// MayOffer reports whether a server with this prefix could be the one that
// offers a name in the combined list.
func MayOffer(prefix, name string) bool {
	lead := flatten(prefix, "")
	return strings.HasPrefix(name, lead[:min(len(lead), maxName-hashSize-1)])
}

// publicNames returns what the client is to call each item. Names that are too
// long, or that clash, all get a hash of where they come from.
func (t *Table) publicNames(list mcp.List, items []item) []string {
	names := make([]string, len(items))
	prefixed := t.combined && (list == mcp.Tools || list == mcp.Prompts)
	uses := map[string]int{}
	for i, it := range items {
		names[i] = it.Name
		if prefixed {
			names[i] = flatten(t.sources[it.Source].Server.Tools.Prefix, it.Name)
			uses[names[i]]++
		}
	}
	for i, it := range items {
		name := names[i]
		if prefixed && (len(name) > maxName || uses[name] > 1) {
			names[i] = name[:min(len(name), maxName-hashSize-1)] + "_" + state.Hash(t.sources[it.Source].Server.Name, it.Name)[:hashSize]
		}
		if uses[name] > 1 {
			t.report(it.Source, "%q would be named %q, as another is; it is named %q instead", it.Name, name, names[i])
		}
	}
	return names
}
