package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/backend"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/host/internal/pool"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// A world is a gateway with all below it, and fake servers, on a fake clock. It
// fails the test if a process is left running.
type world struct {
	t        *testing.T
	g        *gateway.Gateway
	stateDir string
	servers  []config.Server
	// failing is a method that every server refuses.
	failing atomic.Value

	mu        sync.Mutex
	processes []*process
	// runs are the calls that reached a server, in that order.
	runs   []run
	events []shared.Event
}

type run struct {
	n  int
	on *process
}

func server(label string, k kind) config.Server {
	settings, _ := json.Marshal(k)
	return config.Server{Label: label, Transport: config.Custom{Name: "fake", JSON: settings}}
}

func inWorld(t *testing.T, test func(*world), servers ...config.Server) {
	t.Helper()
	inWorldAt(t, t.TempDir(), test, servers...)
}

func inWorldAt(t *testing.T, stateDir string, test func(*world), servers ...config.Server) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, stateDir: stateDir, servers: servers}
		w.failing.Store("")
		w.open()
		defer func() {
			w.g.Close()
			if alive := w.alive(); len(alive) > 0 {
				t.Errorf("%d processes outlived the gateway", len(alive))
			}
			pass(time.Minute)
		}()
		test(w)
	})
}

// open begins another host, on what the last has left on disk.
func (w *world) open() {
	w.g = gateway.New(w.resolved(catalog.Open(w.stateDir)), backend.Options{
		Starter:  func(spec launch.Spec) backend.Process { return w.start(spec.Label, spec.Settings) },
		Policies: supervise.Policies{Idle: shared.IdleTimeout{}, Lifecycle: shared.Recycle{}, Restart: shared.Backoff{}},
		Logger:   hclog.NewNullLogger(),
		Observer: func(event shared.Event) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.events = append(w.events, event)
		},
	})
}

func (w *world) resolved(store *catalog.Store) *resolve.Servers {
	servers := &resolve.Servers{StateDir: w.stateDir, Catalog: store}
	for _, s := range w.servers {
		servers.All = append(servers.All, &resolve.Server{Server: s.WithDefaults()})
	}
	return servers
}

func (w *world) reload(servers ...config.Server) {
	w.servers = servers
	if err := w.g.Reload(w.resolved(w.g.Servers().Catalog)); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) restartHost() {
	w.g.Close()
	w.open()
}

func (w *world) stop(name string) {
	if err := w.g.Stop(context.Background(), name, false); err != nil {
		w.t.Error(err)
	}
}

func (w *world) status() []pool.Status {
	synctest.Wait()
	return w.g.Pool.Status(w.g.Servers().All)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) noteRun(n int, p *process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs = append(w.runs, run{n, p})
}

func (w *world) history() ([]*process, []run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.processes), slices.Clone(w.runs)
}

func (w *world) started() []*process {
	processes, _ := w.history()
	return processes
}

func (w *world) alive() []*process {
	return slices.DeleteFunc(w.started(), func(p *process) bool {
		stopped, _ := p.fate()
		return stopped != ""
	})
}

// calls returns the events of calls, as server:outcome.
func (w *world) calls() (calls []string) {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range w.events {
		if event.Kind == shared.EventCall {
			calls = append(calls, event.Server+":"+event.Reason)
		}
	}
	return calls
}

func (w *world) want(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprintf("%v", got) != fmt.Sprintf("%v", want) {
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) wantIn(what string, got rawjson.Value, phrase string) {
	w.t.Helper()
	if !strings.Contains(string(got), phrase) {
		w.t.Fatalf("%s: got %s, want %q in it", what, got, phrase)
	}
}

// A client notes all that it is sent.
type client struct {
	world   *world
	session *gateway.Session
	hello   mcp.Client
	lastID  int64

	mu    sync.Mutex
	inbox []jsonrpc.Message
}

func (w *world) dial(as gateway.Client, revision, capabilities string) *client {
	c := &client{world: w, hello: mcp.Client{Revision: revision, Capabilities: rawjson.Value(capabilities)}}
	if !as.Stateless {
		as.Outlet, as.Duplex = c.note, true
	}
	var err error
	if c.session, err = w.g.Open(as); err != nil {
		w.t.Fatal(err)
	}
	return c
}

func (w *world) legacy(server, capabilities string) *client {
	c := w.dial(gateway.Client{Server: server}, mcp.LatestLegacy, capabilities)
	c.initialize().await()
	c.notify(mcp.Initialized, "")
	return c
}

func (w *world) modern(server, capabilities string) *client {
	c := w.dial(gateway.Client{Server: server}, mcp.Modern, capabilities)
	c.begin(mcp.Discover, "").await()
	return c
}

func (c *client) initialize() *pending {
	return c.begin(mcp.Initialize, string(c.hello.InitializeParams()))
}

func (c *client) note(msg []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inbox = append(c.inbox, jsonrpc.Split(slices.Clone(msg)))
	return true
}

// heard returns what it has been sent of one method.
func (c *client) heard(method string) []jsonrpc.Message {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.inbox), func(msg jsonrpc.Message) bool { return msg.Method != method })
}

// answer answers the latest request of a method.
func (c *client) answer(method, result string) {
	c.world.t.Helper()
	asked := c.heard(method)
	if len(asked) == 0 {
		c.world.t.Fatalf("the client was not asked for %s", method)
	}
	c.session.Handle(jsonrpc.Response(asked[len(asked)-1].ID, rawjson.Value(result)), nil)
}

func orNil(text string) rawjson.Value {
	if text == "" {
		return nil
	}
	return rawjson.Value(text)
}

func (c *client) notify(method, params string) {
	c.session.Handle(jsonrpc.Notification(method, orNil(params)), nil)
}

// A pending request is its own [gateway.Responder].
type pending struct {
	client  *client
	request jsonrpc.Message
	answer  jsonrpc.Message
	done    chan struct{}
}

func (c *client) begin(method, params string) *pending {
	c.lastID++
	stamped := orNil(params)
	if c.hello.IsModern() {
		stamped = c.hello.Stamp(stamped)
	}
	p := &pending{client: c, request: jsonrpc.Request(rawjson.Int(c.lastID), method, stamped), done: make(chan struct{})}
	c.session.Handle(p.request, p)
	return p
}

func (c *client) call(tool string, o order) *pending {
	arguments, _ := json.Marshal(o)
	return c.begin(mcp.CallTool, fmt.Sprintf(`{"name":%q,"arguments":%s,"_meta":{"progressToken":1}}`, tool, arguments))
}

// pid calls the tool, and returns which process answered.
func (c *client) pid(tool string) string {
	c.world.t.Helper()
	return string(c.call(tool, order{}).result().Get("pid"))
}

func (c *client) tools() (names []string) {
	for tool := range c.begin(mcp.Tools.Method(), "").result().Get("tools").Elements() {
		names = append(names, tool.Get("name").Text())
	}
	return names
}

func (p *pending) Send(msg []byte) bool { return p.client.note(msg) }

// Finish panics if it is called twice.
func (p *pending) Finish(answer []byte) {
	p.answer = jsonrpc.Split(slices.Clone(answer))
	close(p.done)
}

func (p *pending) finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *pending) cancel() {
	p.client.notify(mcp.Cancelled, fmt.Sprintf(`{"requestId":%s}`, p.request.ID))
}

func (p *pending) await() jsonrpc.Message {
	p.client.world.t.Helper()
	select {
	case <-p.done:
	case <-time.After(24 * time.Hour):
		p.client.world.t.Fatalf("%.200s was never answered", p.request.Raw)
	}
	synctest.Wait()
	return p.answer
}

func (p *pending) result() rawjson.Value {
	p.client.world.t.Helper()
	answer := p.await()
	if answer.Result == nil {
		p.client.world.t.Fatalf("%.200s got %s", p.request.Raw, answer.Raw)
	}
	return answer.Result
}

// retry gives a modern server's answer to each request for input in the result.
func (p *pending) retry(response string) *pending {
	p.client.world.t.Helper()
	var responses rawjson.Value
	for key := range p.result().Get("inputRequests").Members() {
		responses = responses.With(key.Text(), rawjson.Value(response))
	}
	params := p.request.Params.Set(responses, "inputResponses").Set(p.result().Get("requestState"), "requestState")
	return p.client.begin(p.request.Method, string(params))
}
