//go:build linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestServersPlace(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("s")
		s.transport = transport
		host := f.run(s)
		host.Initialize("")
		server := testkit.Find(t, host.Info("info").PID)
		plugin := testkit.Find(t, server.Parent)

		wantPluginOf(t, host, plugin)
		wantEqual(t, "the server's session", server.Session, plugin.PID)
		leader := server
		if transport == config.StdioDirect {
			leader = plugin
		}
		wantEqual(t, "the server's group", server.Group, leader.PID)
	})
}

func TestHTTPPluginLeadsItsSessionAndDiesWithItsHost(t *testing.T) {
	f := newFixture(t)
	remote := sdk.NewServer(&sdk.Implementation{Name: "remote", Version: "1"}, nil)
	listener := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return remote }, nil))
	// The listener's own Close would wait for ever on a leaked plugin's stream.
	t.Cleanup(func() { _ = listener.Config.Close() })
	host := f.start("run", "--url", listener.URL)
	wantEqual(t, "the server's name", host.Initialize("").Get("serverInfo", "name").Text(), "remote")

	below := testkit.Descendants(t, host.Process.PID)
	if len(below) != 1 {
		t.Fatalf("the host runs %v, want one plugin", below)
	}
	wantPluginOf(t, host, below[0])
	f.Track(below[0])
	host.Kill()
	f.AwaitNoProcesses()
}

func wantPluginOf(t *testing.T, host *testkit.Peer, plugin testkit.Process) {
	t.Helper()
	wantEqual(t, "the plugin's parent", plugin.Parent, host.Process.PID)
	wantEqual(t, "the plugin's session", plugin.Session, plugin.PID)
	wantEqual(t, "the plugin's group", plugin.Group, plugin.PID)
}
