package gateway

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"weak"

	"github.com/mcpherd/mcpherd/host/internal/routing"
)

// A view is what a session sees. It is never changed once stored.
type view struct {
	bindings []*binding
	// table is up to date if version is the session's.
	table   *routing.Table
	version uint64
}

// currentView returns the view with its table up to date.
func (s *Session) currentView() *view {
	version, old := s.version.Load(), s.view.Load()
	if old.table != nil && old.version == version {
		return old
	}
	fresh := &view{bindings: old.bindings, version: version, table: s.gateway.table(old.bindings, s.Server == "")}
	s.view.CompareAndSwap(old, fresh)
	return fresh
}

func (g *Gateway) table(bindings []*binding, combined bool) *routing.Table {
	sources := make([]routing.Source, len(bindings))
	var key strings.Builder
	fmt.Fprint(&key, combined)
	for i, b := range bindings {
		server, entry := b.server.Load(), b.share.Load().currentEntry()
		sources[i] = routing.Source{Name: server.Name, Tools: server.Tools, Entry: entry, Remote: server.Schema.Remote}
		// A table keeps its entries alive, so this address is not reused before it goes.
		fmt.Fprintf(&key, " %q %t %q %p", server.Name, server.Tools.Include == nil, server.Tools, entry)
	}
	g.mu.Lock()
	table := g.tables[key.String()].Value()
	g.mu.Unlock()
	if table != nil {
		return table
	}

	if combined || len(sources) == 0 {
		table = routing.Combined(sources)
	} else {
		table = routing.Single(sources[0])
	}
	for _, problem := range table.Problems {
		bindings[problem.Source].share.Load().noteProblem(problem.Text)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.tables, func(_ string, t weak.Pointer[routing.Table]) bool { return t.Value() == nil })
	g.tables[key.String()] = weak.Make(table)
	return table
}

// noteProblem logs something about the server's lists, once.
func (sh *share) noteProblem(text string) {
	const maxProblems = 100
	sh.mu.Lock()
	known := slices.Contains(sh.problems, text) || len(sh.problems) >= maxProblems
	if !known {
		sh.problems = append(sh.problems, text)
	}
	sh.mu.Unlock()
	if !known {
		sh.logger.Warn("problem in its lists", "problem", text)
	}
}
