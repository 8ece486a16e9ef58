package routing

import (
	"fmt"
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Identity is that of all servers as one. It offers everything, since any server
// may yet turn out to.
func (t *Table) Identity() *catalog.Entry {
	identity := rawjson.Object("serverInfo", mcp.OwnInfo()).With("capabilities", rawjson.Value(`{"tools":{},"prompts":{},`+
		`"resources":{"subscribe":true},"completions":{},"logging":{},"tasks":{"cancel":{},"requests":{"tools":{"call":{}}}}}`))
	var sections []string
	for _, source := range t.sources {
		if text := source.Entry.Instructions(); text != "" {
			sections = append(sections, fmt.Sprintf("# Server %q\n\n%s", source.Server.Tools.Prefix, text))
		}
	}
	if len(sections) > 0 {
		identity = identity.With("instructions", rawjson.String(strings.Join(sections, "\n\n")))
	}
	return &catalog.Entry{Revision: mcp.LatestLegacy, Identity: identity}
}
