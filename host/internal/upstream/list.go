package upstream

import (
	"context"
	"fmt"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// The limits of one list, beyond which it is cut short.
const (
	maxPages    = 10_000
	maxListSize = 64 << 20
	// maxBarrenPages is how many pages in a row may bring nothing new.
	maxBarrenPages = 16
)

// List reads all pages of a list. The walk ends even if the cursors do not.
func (p *Peer) List(ctx context.Context, kind mcp.List) (catalog.List, error) {
	list := catalog.List{Items: []rawjson.Value{}}
	var params rawjson.Value
	cursors, items := map[string]bool{}, map[string]bool{}
	for size, barren := 0, 0; ; {
		page, err := p.Request(ctx, kind.Method(), params)
		if err != nil {
			return list, err
		}
		if params == nil && page.IsObject() {
			list.Rest = page.Delete(string(kind)).Delete("nextCursor").Clone()
		}
		barren++
		for item := range page.Get(string(kind)).Elements() {
			if !items[string(item)] {
				items[string(item)], list.Items, barren = true, append(list.Items, item), 0
			}
		}

		cursor := page.Get("nextCursor")
		size += len(page)
		if !cursor.Exists() || cursor.Is("") {
			return list, nil
		}
		if cursors[string(cursor)] || barren > maxBarrenPages || len(cursors) >= maxPages || size > maxListSize {
			fmt.Fprintf(p.Log, "mcpherd: %s does not end, and was cut short at %d items\n", kind.Method(), len(list.Items))
			return list, nil
		}
		cursors[string(cursor)], params = true, rawjson.Object("cursor", cursor)
	}
}
