package upstream_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/host/internal/upstream/upstreamtest"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

func answers(result string) upstreamtest.Script {
	return func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Answer(m, result) }
}

func refuses(code int) upstreamtest.Script {
	return func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Refuse(m, code) }
}

func fails(kind shared.FailureKind) upstreamtest.Script {
	return func(c *upstreamtest.Conn, m jsonrpc.Message) { c.Fail(m, kind) }
}

func TestHandshake(t *testing.T) {
	const old = "2025-03-26"
	var (
		self        = mcp.Client{Revision: mcp.LatestLegacy, Info: rawjson.Value("{}"), Capabilities: rawjson.Value("{}")}
		legacyFirst = []upstream.Era{upstream.Legacy, upstream.Modern}
		modernFirst = []upstream.Era{upstream.Modern, upstream.Legacy}
		legacy      = answers(`{"protocolVersion":"` + old + `"}`)
		modern      = answers(`{"supportedVersions":["2026-07-28"]}`)
		unknown     = refuses(jsonrpc.CodeMethodNotFound)
		silent      = func(*upstreamtest.Conn, jsonrpc.Message) {}
		dies        = func(c *upstreamtest.Conn, _ jsonrpc.Message) { c.End(errors.New("exit status 3")) }
		discover    = []string{mcp.Discover}
		fellBack    = []string{mcp.Discover, mcp.Initialize, mcp.Initialized}
	)
	for name, tc := range map[string]struct {
		eras                 []upstream.Era
		initialize, discover upstreamtest.Script
		sent                 []string
		revision, complaint  string
	}{
		"legacy":                {legacyFirst, legacy, dies, []string{mcp.Initialize, mcp.Initialized}, old, ""},
		"modern":                {modernFirst, dies, modern, discover, mcp.Modern, ""},
		"initialize refused":    {legacyFirst, unknown, modern, []string{mcp.Initialize, mcp.Discover}, mcp.Modern, ""},
		"discover refused":      {modernFirst, legacy, unknown, fellBack, old, ""},
		"discover rejected":     {modernFirst, legacy, fails(shared.Rejected), fellBack, old, ""},
		"discover misread":      {modernFirst, legacy, answers("{}"), fellBack, old, ""},
		"discover ignored":      {modernFirst, legacy, silent, []string{mcp.Discover, mcp.Cancelled, mcp.Initialize, mcp.Initialized}, old, ""},
		"login is no era":       {modernFirst, legacy, fails(shared.NeedsLogin), discover, "", "the transport failed"},
		"a modern complaint":    {modernFirst, legacy, refuses(mcp.CodeHeaderMismatch), discover, "", "server/discover was refused"},
		"no common revision":    {modernFirst, legacy, answers(`{"supportedVersions":["2099-01-01"]}`), discover, "", "2099-01-01"},
		"both refused":          {modernFirst, unknown, unknown, []string{mcp.Discover, mcp.Initialize}, "", "initialize was refused"},
		"dies":                  {legacyFirst, dies, modern, []string{mcp.Initialize}, "", "explained: exit status 3"},
		"initialize unanswered": {legacyFirst, silent, modern, []string{mcp.Initialize}, "", "deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			byMethod := map[string]upstreamtest.Script{mcp.Initialize: tc.initialize, mcp.Discover: tc.discover}
			script := func(c *upstreamtest.Conn, m jsonrpc.Message) { byMethod[m.Method](c, m) }
			onFakeClock(t, script, func(t *testing.T, r *rig) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				_, err := r.Handshake(ctx, self, tc.eras...)
				r.expectSent(t, tc.sent...)
				switch {
				case tc.complaint == "" && (err != nil || r.Revision() != tc.revision):
					t.Errorf("got %q, %v", r.Revision(), err)
				case tc.complaint != "" && (err == nil || !strings.Contains(err.Error(), tc.complaint)):
					t.Errorf("got %v, want mention of %q", err, tc.complaint)
				case jsonrpc.Code(err) != 0:
					t.Errorf("the server's error code would reach a client: %v", err)
				}
			})
		})
	}
}
