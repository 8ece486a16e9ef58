package upstream_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/internal/upstream/upstreamtest"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func TestList(t *testing.T) {
	page := func(item int, cursor string) string {
		return fmt.Sprintf(`{"tools":[{"name":"t%d"}],"nextCursor":%s}`, item, cursor)
	}
	large := `{"tools":[{"name":"` + strings.Repeat("a", jsonrpc.Large) + `"}]`
	for name, tc := range map[string]struct {
		// page is given the cursor, a number, or 0 for none.
		page         func(n int) string
		items, pages int
		cut, fails   bool
	}{
		"honest":          {page: func(n int) string { return page(n, []string{"1", "2", "null"}[n]) }, items: 3, pages: 3},
		"empty cursor":    {page: func(n int) string { return page(n, `""`) }, items: 1, pages: 1},
		"no list":         {page: func(int) string { return "null" }, pages: 1},
		"cursor cycle":    {page: func(n int) string { return page(n, fmt.Sprint(n%2+1)) }, items: 3, pages: 3, cut: true},
		"cursor ignored":  {page: func(n int) string { return page(0, fmt.Sprint(n+1)) }, items: 1, pages: 18, cut: true},
		"endless":         {page: func(n int) string { return page(n, fmt.Sprint(n+1)) }, items: 10_001, pages: 10_001, cut: true},
		"large, and more": {page: func(int) string { return large + `},"extra":{}` }, items: 1, pages: 1},
		"large, unsound":  {page: func(int) string { return large + `,}` }, pages: 1, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			script := func(c *upstreamtest.Conn, m jsonrpc.Message) {
				n, _ := m.Params.Get("cursor").Int()
				c.Answer(m, tc.page(int(n)))
			}
			onFakeClock(t, script, func(t *testing.T, r *rig) {
				list, err := r.List(t.Context(), mcp.Tools)
				if pages := len(r.conn.Sent()); (err != nil) != tc.fails || len(list.Items) != tc.items || pages != tc.pages {
					t.Errorf("%d items from %d pages, error %v", len(list.Items), pages, err)
				}
				if tc.cut {
					r.host.expect(t, fmt.Sprintf("mcpherd: tools/list does not end, and was cut short at %d items", tc.items))
				} else {
					r.host.expect(t)
				}
			})
		})
	}
}
