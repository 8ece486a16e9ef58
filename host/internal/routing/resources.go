package routing

import (
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/glob"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

var templateExpression = lazy.Regexp(`\{[^}]*\}`)

// A template is a URI template, loosened to a glob. It only has to tell servers
// apart; the server decides whether the URI is a good one.
type template struct {
	glob   string
	source int
}

func newTemplate(uriTemplate string, source int) template {
	return template{glob: templateExpression().ReplaceAllString(uriTemplate, "*"), source: source}
}

// FindResource returns the source for a URI or a URI template: the one that
// lists it, or has the most specific template for it. Tools also link to
// resources that no list has, so failing that it is the only source that uses
// the URI's scheme, or the only one with resources at all.
func (t *Table) FindResource(uri string) (source int, ok bool) {
	if !t.combined {
		return 0, true
	}
	for _, list := range []mcp.List{mcp.Resources, mcp.Templates} {
		if route, ok := t.routes[list][uri]; ok {
			return route.Source, true
		}
	}
	if source, ok := t.pages[uri]; ok {
		return source, true
	}
	var best template
	for _, candidate := range t.templates {
		if len(candidate.glob) > len(best.glob) && glob.Match(candidate.glob, uri) {
			best = candidate
		}
	}
	if best.glob != "" {
		return best.source, true
	}

	scheme, _, _ := strings.Cut(uri, ":")
	candidates := map[int]bool{}
	for _, list := range []mcp.List{mcp.Resources, mcp.Templates} {
		for listed, route := range t.routes[list] {
			if strings.HasPrefix(listed, scheme+":") {
				source, candidates[route.Source] = route.Source, true
			}
		}
	}
	if len(candidates) == 0 {
		for i, s := range t.sources {
			if s.Entry != nil && s.Entry.Offers(mcp.Resources) {
				source, candidates[i] = i, true
			}
		}
	}
	return source, len(candidates) == 1
}
