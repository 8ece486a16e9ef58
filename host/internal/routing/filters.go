package routing

import (
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/glob"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// checkFilters reports the globs that do nothing. A misspelt exclude leaves a tool on offer.
func (t *Table) checkFilters() {
	for i, source := range t.sources {
		if !source.Entry.Listed() {
			continue
		}
		tools, known := source.Entry.Lists[mcp.Tools]
		check := func(key string, patterns []string) {
			for _, pattern := range patterns {
				matches := func(tool rawjson.Value) bool { return glob.Match(pattern, tool.Get("name").Text()) }
				if known && !slices.ContainsFunc(tools.Items, matches) {
					t.report(i, "%q in %s matches no tool", pattern, key)
				}
			}
		}
		check("include", source.Server.Tools.Include)
		check("exclude", source.Server.Tools.Exclude)
	}
}
