package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A hub is a host inside the test process, where it can have many clients and
// the race detector sees it.
type hub struct {
	*host.Host
	t   *testing.T
	log *hubLog
	url func() string
}

type hubLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *hubLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *hubLog) says(phrase string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), phrase)
}

func (f *fixture) hub(servers ...*server) *hub {
	t := f.t
	t.Helper()
	hcl := "listener {\n auth = \"none\"\n}\n" + blocksOf(servers...)
	log := &hubLog{}
	options := host.Options{
		StateDir: f.StateDir, Binary: testkit.Binary(t), Dir: f.Home, Logger: hclog.New(&hclog.LoggerOptions{Output: log}),
		Env: append(f.Vars(), "PATH="+os.Getenv("PATH")),
	}
	cfg, diagnostics := host.LoadConfig(f.WriteConfig(hcl), options)
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	h, err := host.New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	handler, err := h.Handler()
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewUnstartedServer(handler)
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Error(err)
		}
		web.Close()
	})
	return &hub{Host: h, t: t, log: log, url: sync.OnceValue(func() string {
		web.Start()
		return web.URL
	})}
}

// A guest is a client of a hub.
type guest struct {
	*testkit.Client
	leave func()
}

// stdio connects to one server, or with "" to all as one.
func (h *hub) stdio(server string) guest { return h.stdioAs(host.Client{Server: server}) }

func (h *hub) stdioAs(client host.Client) guest {
	fromClient, toHost := io.Pipe()
	fromHost, toClient := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = h.Serve(ctx, fromClient, toClient, client) })
	leave := func() {
		cancel()
		serving.Wait()
	}
	h.t.Cleanup(leave)
	return guest{testkit.NewClient(h.t, fromHost, toHost), leave}
}

// A door is a way into a hub.
type door func(h *hub, server string) guest

// eachDoor runs the test over stdio and over HTTP, in parallel.
func eachDoor(t *testing.T, test func(t *testing.T, f *fixture, enter door)) {
	t.Parallel()
	t.Run("stdio", func(t *testing.T) { test(t, newFixture(t), (*hub).stdio) })
	t.Run("http", func(t *testing.T) { test(t, newFixture(t), (*hub).http) })
}

// legacy makes the handshake of the last revision that has one.
func (g guest) legacy(capabilities string) guest {
	g.Initialize(capabilities)
	return g
}

func (g guest) modern(capabilities string) guest {
	g.UseModern(capabilities)
	return g
}

// withRoots makes the handshake as a client that has one root.
func (g guest) withRoots(uri string) guest {
	g.Answer(mcp.ListRoots, rootsResult(uri))
	return g.legacy(`{"roots":{"listChanged":true}}`)
}

func rootsResult(uri string) string { return fmt.Sprintf(`{"roots":[{"uri":%q}]}`, uri) }

func (g guest) respond(question jsonrpc.Message, result string) {
	g.Send(string(jsonrpc.Response(question.ID, rawjson.Value(result)).Raw))
}

// retryWith repeats a modern tool call, giving one answer to all that it asked.
func (g guest) retryWith(tool, arguments string, asked rawjson.Value, answer string) rawjson.Value {
	var responses rawjson.Value
	for key := range asked.Get("inputRequests").Members() {
		responses = responses.With(key.Text(), rawjson.Value(answer))
	}
	return g.Begin(mcp.CallTool, fmt.Sprintf(`{"name":%q,"arguments":%s,"requestState":%s,"inputResponses":%s}`,
		tool, arguments, asked.Get("requestState"), responses))
}

// wantSilence fails the test if a stdio client has been sent anything that it has not taken.
func (g guest) wantSilence(t *testing.T) {
	t.Helper()
	g.Call(mcp.Ping, "")
	wantNothingUnasked(t, g.Client)
}
