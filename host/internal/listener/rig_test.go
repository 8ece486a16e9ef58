package listener_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/listener"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`
	ping       = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
)

// A rig is a listener with one test server, "s", behind it.
type rig struct {
	t       *testing.T
	gateway *gateway.Gateway
	handler *listener.Handler
	journal *testkit.Journal
}

func newRig(t *testing.T, settings config.Listener, limits listener.Limits) *rig {
	env := testkit.NewEnv(t)
	journal, logger := env.Journal("s"), hclog.NewNullLogger()
	hcl := fmt.Sprintf("server \"s\" {\n transport \"stdio-direct\" {\n command = %q\n args = [\"-journal\", %q]\n}\n}\n", testkit.Server(t), journal.Path)
	cfg, diagnostics := host.LoadConfig(env.WriteConfig(hcl), host.Options{StateDir: env.StateDir})
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	launcher, err := launch.New(launch.Options{StateDir: env.StateDir, Binary: testkit.Binary(t), Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	schema, _ := launch.BuiltinSchema(config.StdioDirect)
	servers := []*resolve.Server{{Server: cfg.Servers[0].WithDefaults(), Plugin: config.Plugin{Name: config.StdioDirect}, Description: pluginrpc.Description{Schema: schema}}}
	g := gateway.New(&resolve.Servers{All: servers, Dir: env.Dir, Env: env.Vars(), StateDir: env.StateDir, Catalog: catalog.Open(env.StateDir)}, backend.Options{
		Policies: supervise.Policies{Idle: shared.IdleTimeout{}, Lifecycle: shared.Recycle{}, Restart: shared.Backoff{}},
		Starter:  func(spec launch.Spec) backend.Process { return launcher.New(spec) }, Logger: logger,
	})
	t.Cleanup(func() {
		g.Close()
		_ = launcher.Close()
	})
	settings.NoAuth = settings.Token == ""
	return &rig{t: t, gateway: g, handler: listener.New(g, settings, limits), journal: journal}
}

// newRequest takes headers as "Name: value". A later one replaces its namesake.
func newRequest(ctx context.Context, target string, body io.Reader, headers ...string) *http.Request {
	method, url, _ := strings.Cut(target, " ")
	r, _ := http.NewRequestWithContext(ctx, method, url, body)
	for _, header := range append([]string{"Host: localhost", "Content-Type: application/json", "Accept: application/json, text/event-stream"}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Del(name); value != "" {
			r.Header.Set(name, value)
		}
	}
	r.Host = r.Header.Get("Host")
	return r
}

// serve calls the handler itself, with no socket between.
func (r *rig) serve(request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, request)
	return response
}

func (r *rig) want(status int, target, body string, headers ...string) *httptest.ResponseRecorder {
	r.t.Helper()
	response := r.serve(newRequest(r.t.Context(), target, strings.NewReader(body), headers...))
	if response.Code != status {
		r.t.Errorf("%s %.100s with %q: got %d %.300s, want %d", target, body, headers, response.Code, response.Body, status)
	}
	return response
}

// open begins a session, and returns its header.
func (r *rig) open() string {
	r.t.Helper()
	return mcp.HeaderSession + ": " + r.want(http.StatusOK, "POST /mcp", initialize).Header().Get(mcp.HeaderSession)
}

// listen puts the handler on a loopback socket.
func (r *rig) listen(handler http.Handler) *httptest.Server {
	web := httptest.NewServer(handler)
	r.t.Cleanup(web.Close)
	return web
}

// begin returns a response's body once its headers have come.
func (r *rig) begin(target, body string, headers ...string) io.Reader {
	r.t.Helper()
	response, err := http.DefaultClient.Do(newRequest(r.t.Context(), target, strings.NewReader(body), headers...))
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		r.t.Fatalf("%s: %s", target, response.Status)
	}
	return response.Body
}

// modern returns a modern request; params are members, each with its comma.
func modern(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{%q:%q,%q:{}}}}`,
		method, params, mcp.MetaRevision, mcp.Modern, mcp.MetaCapabilities)
}

func modernHeaders(method string, more ...string) []string {
	return append([]string{"Mcp-Protocol-Version: " + mcp.Modern, "Mcp-Method: " + method}, more...)
}
