package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

// A sessionCount is what a legacy remote server has seen of its sessions.
type sessionCount struct{ opened, pinged, ended atomic.Int32 }

func (f *fixture) serveRemote(serverHCL string) (*testkit.Peer, *sessionCount) {
	server := sdk.NewServer(&sdk.Implementation{Name: "remote", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "work"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
		return &sdk.CallToolResult{}, struct{}{}, nil
	})
	handler, count := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil), &sessionCount{}
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch method := jsonrpc.Split(body).Method; {
		case method == "initialize":
			count.opened.Add(1)
		case method == "ping":
			count.pinged.Add(1)
		case r.Method == http.MethodDelete:
			count.ended.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	f.t.Cleanup(remote.Close)
	f.WriteConfig(fmt.Sprintf("server \"remote\" {\n transport \"http\" {\n url = %q\n }\n protocol = \"legacy\"\n%s\n}\n", remote.URL, serverHCL))
	host := f.start("serve", "--stdio")
	host.Initialize("{}")
	host.CallTool("remote__work", "{}")
	return host, count
}

func TestAStoppedRemoteSessionIsEndedAtTheServer(t *testing.T) {
	for _, limit := range []string{"idle_timeout", "max_lifetime"} {
		t.Run(limit, func(t *testing.T) {
			host, count := newFixture(t).serveRemote("lifecycle {\n" + limit + " = 0.5\n}")
			testkit.Eventually(t, "the end of every session", func() bool { return count.ended.Load() == count.opened.Load() })
			host.CallTool("remote__work", "{}")
		})
	}
}

func TestKeepaliveHoldsARemoteSessionOpen(t *testing.T) {
	host, count := newFixture(t).serveRemote("keepalive_interval = 5")
	opened := count.opened.Load()
	testkit.Eventually(t, "a ping", func() bool { return count.pinged.Load() > 0 })
	host.CallTool("remote__work", "{}")
	wantEqual(t, "the sessions", count.opened.Load(), opened)
}
