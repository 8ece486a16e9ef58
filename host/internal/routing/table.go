// Package routing turns servers' catalogue entries into the lists that a client
// sees, and finds the way back from a name in them to its server.
package routing

import (
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/pins"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Source is one server's part in a table.
type Source struct {
	Server *config.Server
	// Entry is nil if nothing is known of the server yet.
	Entry *catalog.Entry
	// Remote says that its tools' header annotations must be valid.
	Remote bool
	// Profile, if set, narrows its tools.
	Profile *config.Profile
	// Pins, if set, are the only tools that are trusted.
	Pins *pins.Set
}

// allows takes a nil entry for a tool that the server has not listed.
func (s Source) allows(tool string, entry rawjson.Value) bool {
	return s.Server.Tools.Allows(tool) && (s.Profile == nil || s.Profile.Allows(tool, entry.Get("annotations", "readOnlyHint").IsTrue()))
}

// Hides reports whether filters or the profile keep a tool from the client.
func (s Source) Hides(tool string) bool {
	if s.Profile == nil || !s.Profile.ReadOnly || s.Entry == nil {
		return !s.allows(tool, nil)
	}
	return !slices.ContainsFunc(s.Entry.Lists[mcp.Tools].Items, func(entry rawjson.Value) bool {
		return entry.Get("name").Is(tool) && s.allows(tool, entry)
	})
}

// A Route leads to a tool or a prompt.
type Route struct {
	// Source is an index into the table's sources.
	Source int
	// Name is the server's own name for it.
	Name   string
	Params []mcp.ParamHeader
	// Output is a tool's outputSchema, as it is listed.
	Output rawjson.Value
	// Withheld, if set, says why it must not be called.
	Withheld error
}

// A Table is what one client sees. It is never changed once built.
type Table struct {
	sources   []Source
	combined  bool
	lists     map[mcp.List]rawjson.Value
	routes    map[mcp.List]map[string]Route
	templates []template
	// pages has the source of each App's page, and appTools their tools by own name.
	pages    map[string]int
	appTools map[string][]Route
	problems map[int][]string
}

// Sources returns what the table was built from, which the caller must not change.
func (t *Table) Sources() []Source { return t.sources }

// An item is an entry of a list, on its way into the table.
type item struct {
	Route
	json rawjson.Value
}

// build depends on the order of the sources, and not on the order in which they
// came to be known. A single server keeps its own names.
func build(sources []Source, combined bool) *Table {
	t := &Table{sources: sources, combined: combined, lists: map[mcp.List]rawjson.Value{}, routes: map[mcp.List]map[string]Route{}, problems: map[int][]string{}}
	for _, list := range mcp.Lists() {
		items := t.collect(list)
		if combined && list == mcp.Tools {
			t.indexApps(items)
		}
		names := t.publicNames(list, items)
		t.routes[list] = make(map[string]Route, len(items))
		var listed []rawjson.Value
		for i, it := range items {
			first, taken := t.routes[list][names[i]]
			if !taken {
				t.routes[list][names[i]] = it.Route
			} else if combined {
				t.report(it.Source, "%q is also offered by %q, which is the one that is used", it.Name, sources[first.Source].Server.Name)
				continue
			}
			if names[i] != it.Name {
				it.json = it.json.Set(rawjson.String(names[i]), "name")
			}
			if it.Withheld == nil {
				listed = append(listed, it.json)
			}
			if list == mcp.Templates {
				t.templates = append(t.templates, newTemplate(it.Name, it.Source))
			}
		}
		t.lists[list] = rawjson.Array(listed...)
	}
	t.checkFilters()
	return t
}

func (t *Table) collect(list mcp.List) []item {
	key := map[mcp.List]string{mcp.Tools: "name", mcp.Prompts: "name", mcp.Resources: "uri", mcp.Templates: "uriTemplate"}[list]
	var items []item
	for i, source := range t.sources {
		if source.Entry == nil {
			continue
		}
		for _, json := range source.Entry.Lists[list].Items {
			it := item{Route: Route{Source: i, Name: json.Get(key).Text()}, json: json}
			switch {
			case t.combined && it.Name == "":
				t.report(i, "an entry of %s has no %s, and is withheld", list.Method(), key)
			case list != mcp.Tools:
				items = append(items, it)
			case source.allows(it.Name, json):
				items = append(items, t.withRoomForNotice(t.checkTool(it)))
			}
		}
	}
	return items
}

func (t *Table) checkTool(it item) item {
	source := t.sources[it.Source]
	it.Withheld = source.Pins.Check(it.json)
	params, err := mcp.ParamHeaders(it.json.Get("inputSchema"))
	if err == nil {
		it.Params = params
	} else if source.Remote && source.Entry.IsModern() {
		it.Withheld = err
	}
	if t.combined && it.Withheld == nil {
		var repaired rawjson.Value
		repaired, it.Withheld = repairTool(it.json)
		if it.Withheld == nil && !slices.Equal(repaired, it.json) {
			t.report(it.Source, "the schema of tool %q was repaired", it.Name)
			it.json = repaired
		}
	}
	if it.Withheld != nil {
		t.report(it.Source, "tool %q is withheld: %v", it.Name, it.Withheld)
	}
	return it
}

func (t *Table) report(source int, format string, args ...any) {
	t.problems[source] = append(t.problems[source], fmt.Sprintf(format, args...))
}

// Problems returns what a source's user should know about it.
func (t *Table) Problems(source int) []string { return t.problems[source] }

// List returns the items of a list, as an array.
func (t *Table) List(list mcp.List) rawjson.Value { return t.lists[list] }

// Find returns the route for a name in the list of tools or of prompts. A single
// server is sent even names that it did not list, unless filters or pins forbid them.
func (t *Table) Find(list mcp.List, name string) (Route, bool) {
	route, ok := t.routes[list][name]
	if !ok && !t.combined {
		only := t.sources[0]
		return Route{Name: name}, list != mcp.Tools || only.allows(name, nil) && (only.Pins == nil || !only.Entry.Listed())
	}
	return route, ok
}
