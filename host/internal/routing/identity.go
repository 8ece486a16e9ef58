package routing

import (
	"fmt"
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Identity is that of all servers as one, for a client. It offers everything, since
// any server may yet turn out to; and so, while one is unknown, the client's extensions.
func (t *Table) Identity(client mcp.Client) *catalog.Entry {
	on := rawjson.Value("{}")
	capabilities := rawjson.Value(`{"tools":{},"prompts":{},"resources":{"subscribe":true},"completions":{},"logging":{}}`)
	var sections []string
	for _, source := range t.sources {
		offered := client.Capabilities
		if source.Entry != nil {
			offered = source.Entry.Capabilities()
		}
		for _, path := range mcp.Extensions(offered, false) {
			if source.Entry != nil {
				capabilities = capabilities.Set(offered.Get(path...), path...)
			} else if mcp.IsPublished(path[1]) && capabilities.Get(path...) == nil {
				capabilities = capabilities.Set(on, path...)
			}
		}
		if text := source.Entry.Instructions(); text != "" {
			sections = append(sections, fmt.Sprintf("# Server %q\n\n%s", source.Server.Tools.Prefix, text))
		}
	}
	revision, identity := mcp.Modern, rawjson.Object("capabilities", capabilities)
	if !client.IsModern() {
		capabilities = capabilities.Delete("extensions", mcp.TasksExtension).With("tasks", rawjson.Value(`{"cancel":{},"requests":{"tools":{"call":{}}}}`))
		revision, identity = mcp.LatestLegacy, rawjson.Object("serverInfo", mcp.OwnInfo()).With("capabilities", capabilities)
	}
	if len(sections) > 0 {
		identity = identity.With("instructions", rawjson.String(strings.Join(sections, "\n\n")))
	}
	return &catalog.Entry{Revision: revision, Identity: identity}
}
