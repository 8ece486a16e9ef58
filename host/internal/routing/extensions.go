package routing

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// pageOf returns the resource that a tool shows as an App, or "".
func pageOf(tool rawjson.Value) string {
	for _, path := range [][]string{{"ui", "resourceUri"}, {"ui/resourceUri"}, {"openai/outputTemplate"}} {
		if uri := tool.Get(mcp.Meta).Get(path...).Text(); uri != "" {
			return uri
		}
	}
	return ""
}

// indexApps notes the pages of the tools, and the tools that those pages can call. An
// App knows its server's tools by their own names.
func (t *Table) indexApps(tools []item) {
	t.pages, t.appTools = map[string]int{}, map[string][]Route{}
	hasApp := map[int]bool{}
	for _, tool := range slices.Backward(tools) {
		if page := pageOf(tool.json); page != "" {
			t.pages[page], hasApp[tool.Source] = tool.Source, true
		}
	}
	for _, tool := range tools {
		if hasApp[tool.Source] {
			t.appTools[tool.Name] = append(t.appTools[tool.Name], tool.Route)
		}
	}
}

// IsApp reports whether a subject is an App's page, or a tool that shows or serves one.
func (t *Table) IsApp(subject Subject, route Route) bool {
	_, isPage := t.pages[route.Name]
	return subject.List == mcp.Resources && isPage ||
		subject.List == mcp.Tools && slices.ContainsFunc(t.appTools[route.Name], func(r Route) bool { return r.Source == route.Source })
}

// findAppTool takes, of several with one name, that of the App that was last used.
func (t *Table) findAppTool(name, lastApp string) (Route, bool) {
	routes := t.appTools[name]
	for _, route := range routes {
		if len(routes) == 1 || t.sources[route.Source].Server.Label == lastApp {
			return route, true
		}
	}
	return Route{}, false
}

// FindMethod returns the one source that a method about no tool, prompt or resource
// can be for: it has an extension of that name, or is the only one with extensions.
func (t *Table) FindMethod(method string) (source int, ok bool) {
	if len(t.sources) == 1 {
		return 0, true
	}
	family, _, _ := strings.Cut(method, "/")
	var named, extended []int
	for i, s := range t.sources {
		if s.Entry == nil {
			continue
		}
		extensions := mcp.Extensions(s.Entry.Capabilities(), false)
		if s.Entry.Can(family) || slices.ContainsFunc(extensions, func(path []string) bool {
			return slices.Contains(strings.Split(path[1], "/"), family) || strings.HasPrefix(method, path[1])
		}) {
			named = append(named, i)
		}
		if len(extensions) > 0 && !mcp.AboutTask(method) {
			extended = append(extended, i)
		}
	}
	if len(named) == 0 {
		named = extended
	}
	if len(named) != 1 {
		return 0, false
	}
	return named[0], true
}
