//go:build linux

package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/shared"
)

// An embedded host has one test server, "s".
type embedded struct {
	*host.Host
	env     *testkit.Env
	journal *testkit.Journal
}

var ofS = host.Client{Server: "s"}

func embed(t *testing.T, options host.Options) embedded {
	t.Helper()
	env := testkit.NewEnv(t)
	journal := env.Journal("s")
	options.Binary, options.StateDir, options.Env = testkit.Binary(t), env.StateDir, env.Vars()
	h, err := host.New(&config.Config{
		Listener: &config.Listener{NoAuth: true},
		Servers:  []config.Server{{Label: "s", Transport: config.Stdio{Command: testkit.Server(t), Args: []string{"-journal", journal.Path}}}},
		Profiles: []config.Profile{{Name: "narrow", Include: []string{"info"}}},
	}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close() })
	return embedded{h, env, journal}
}

// beginWaiting makes a call that ends once the file "go" is written.
func (e embedded) beginWaiting(ctx context.Context) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := e.CallTool(ctx, ofS, "wait", map[string]string{"file": e.env.Path("go")})
		ended <- err
	}()
	e.journal.AwaitReceived("tools/call", 1)
	return ended
}

func TestOneLineCallsShareAServerAndLeaveNothing(t *testing.T) {
	e := embed(t, host.Options{})
	before := takeBaseline(t)
	var calls sync.WaitGroup
	for n := range 50 {
		calls.Go(func() {
			arguments := fmt.Sprintf(`{"n":9007199254740993%d,"text":"<a>"}`, n)
			result, err := e.CallTool(t.Context(), host.Client{}, "s__echo", json.RawMessage(arguments))
			if err != nil || result.Text != arguments || string(result.Structured) != arguments || result.IsError {
				t.Errorf("%s gave %s, %v", arguments, result.JSON, err)
			}
		})
	}
	calls.Wait()
	if starts, state := e.journal.Count(testserver.Started), e.Status()[0].State; starts != 1 || state != host.StateReady {
		t.Errorf("%s after %d starts", state, starts)
	}
	if err := e.Stop(t.Context(), "s"); err != nil {
		t.Fatal(err)
	}
	before.awaitReturn(t, e.env)
}

func TestASessionGivesEachOfManyCallsItsOwnAnswer(t *testing.T) {
	conn, err := embed(t, host.Options{}).Dial(ofS)
	if err != nil {
		t.Fatal(err)
	}
	session, err := host.NewSession(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	var calls sync.WaitGroup
	for n := range 50 {
		calls.Go(func() {
			pad := strings.Repeat("x", n*10_000)
			if result, err := session.CallTool(t.Context(), "echo", map[string]string{"pad": pad}); result.Text != `{"pad":"`+pad+`"}` {
				t.Errorf("call %d got %d bytes, %v", n, len(result.Text), err)
			}
		})
	}
	calls.Wait()
	if result, err := session.Request(t.Context(), "resources/read", map[string]string{"uri": "test://greeting"}); !strings.Contains(string(result), "contents") {
		t.Errorf("a read gave %s, %v", result, err)
	}
	if _, err := session.ListTools(t.Context()); errors.Join(err, session.Close()) != nil {
		t.Error(err)
	}
	if _, err := session.ListTools(t.Context()); !errors.Is(err, shared.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestEachWayForACallToFailIsToldApart(t *testing.T) {
	e, ctx := embed(t, host.Options{}), t.Context()
	if result, err := e.CallTool(ctx, ofS, "raw", json.RawMessage(`{"result":{"isError":true,"content":[{"type":"text","text":"a"},{"type":"image"},{"type":"text","text":"b"}]}}`)); err != nil || !result.IsError || result.Text != "a\nb" {
		t.Errorf("a tool's failure: %+v, %v", result, err)
	}
	_, err := e.CallTool(ctx, ofS, "raw", json.RawMessage(`{"error":{"code":7,"message":"no","data":[1]}}`))
	if got, ok := errors.AsType[*host.RequestError](err); !ok || got.Code != 7 || string(got.Data) != "[1]" || errors.Is(err, host.ErrClosed) {
		t.Errorf("a server's error: %#v", err)
	}
	if _, err := e.CallTool(ctx, ofS, "echo", `{"a":1}`); err == nil || !strings.Contains(err.Error(), "json.RawMessage") {
		t.Errorf("a string of JSON: %v", err)
	}
	if _, err := e.CallTool(ctx, host.Client{Server: "other"}, "echo", nil); !errors.Is(err, host.ErrUnknownServer) {
		t.Errorf("an unknown server: %v", err)
	}
}

func TestACallWhoseContextEndsIsCancelledAtItsServer(t *testing.T) {
	e := embed(t, host.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	ended := e.beginWaiting(ctx)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	e.journal.Await(testserver.Cancelled, 1)
}

func TestShutdownLetsACallFinishAndAdmitsNoOther(t *testing.T) {
	e := embed(t, host.Options{})
	conn, _ := e.Dial(ofS)
	session, err := host.NewSession(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	ended, shutdown := e.beginWaiting(t.Context()), make(chan error)
	go func() { shutdown <- e.Shutdown(t.Context()) }()
	testkit.Eventually(t, "a refusal", func() bool {
		_, err := session.CallTool(t.Context(), "echo", nil)
		return errors.Is(err, host.ErrClosed)
	})
	e.env.Write("go", "")
	if err := errors.Join(<-ended, <-shutdown); err != nil {
		t.Error(err)
	}
}

func TestShutdownThatRunsOutOfTimeSaysSoAndStillLeavesNothing(t *testing.T) {
	e := embed(t, host.Options{})
	ended := e.beginWaiting(t.Context())
	server := testkit.Find(t, e.Status()[0].PIDs[1])
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := e.Shutdown(ctx); !errors.Is(err, context.Canceled) || server.Alive() {
		t.Errorf("Shutdown returned %v, and the server is alive: %t", err, server.Alive())
	}
	if err := <-ended; err == nil || errors.Is(err, host.ErrClosed) {
		t.Errorf("a call that was sent ended with %v", err)
	}
}

func TestServeCauseTellsTheEndsApartWhereServeReturnsNil(t *testing.T) {
	errBored, errBroken := errors.New("bored"), errors.New("broken")
	for _, want := range []error{host.ErrClientGone, errBored, host.ErrClosed, errBroken} {
		e := embed(t, host.Options{})
		ctx, cancel := context.WithCancelCause(t.Context())
		var results [2]error
		var sessions sync.WaitGroup
		for i, serve := range []func(context.Context, io.ReadCloser, io.WriteCloser, host.Client) error{e.Serve, e.ServeCause} {
			ours, theirs := net.Pipe()
			if errors.Is(want, errBroken) {
				results[i] = serve(ctx, io.NopCloser(iotest.ErrReader(errBroken)), theirs, host.Client{})
				continue
			}
			sessions.Go(func() { results[i] = serve(ctx, theirs, theirs, host.Client{}) })
			testkit.NewClient(t, ours, ours).Result("ping", "")
			if errors.Is(want, host.ErrClientGone) {
				_ = ours.Close()
			}
		}
		if errors.Is(want, errBored) {
			cancel(errBored)
		} else if errors.Is(want, host.ErrClosed) {
			_ = e.Close()
		}
		sessions.Wait()
		cancel(nil)
		if !errors.Is(results[1], want) || (results[0] != nil) != errors.Is(want, errBroken) {
			t.Errorf("for %q, Serve returned %v and ServeCause %v", want, results[0], results[1])
		}
	}
}

func TestHandlerGivesARequestItsWorkspaceIdentityAndProfile(t *testing.T) {
	calls, dir := make(chan shared.Call, 1), t.TempDir()
	handler, err := embed(t, host.Options{
		Identify: func(*http.Request) (host.Client, error) {
			return host.Client{Identity: "ann", Dir: dir, Profile: "narrow"}, nil
		},
		AroundCall: func(ctx context.Context, call shared.Call, next func(context.Context) shared.Outcome) error {
			calls <- call
			return next(ctx).Err
		},
	}).Handler()
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(handler)
	defer web.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "sdk"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: web.URL + "/mcp"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != 1 {
		t.Errorf("the profile has %v, %v", list, err)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "s__info"})
	if err != nil || !strings.Contains(result.Content[0].(*mcp.TextContent).Text, fmt.Sprintf(`"cwd":%q`, dir)) {
		t.Fatalf("got %v, %v", result, err)
	}
	if call := <-calls; call.Identity != "ann" || call.Workspace != dir || call.Profile != "narrow" || call.Client != "sdk" {
		t.Errorf("the hook saw %+v", call)
	}
}

func TestASessionThatOutlivesItsHostSaysSo(t *testing.T) {
	e := embed(t, host.Options{})
	early, _ := e.Dial(host.Client{})
	late, _ := e.Dial(host.Client{})
	session, err := host.NewSession(t.Context(), early)
	if err = errors.Join(err, e.Close()); err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	_, handshake := host.NewSession(t.Context(), late)
	_, list := session.ListTools(t.Context())
	_, call := session.CallTool(t.Context(), "s__echo", nil)
	for i, err := range []error{handshake, list, call} {
		if !errors.Is(err, host.ErrClosed) {
			t.Errorf("request %d: %v", i, err)
		}
	}
}

func TestAHostKeepsItsOwnCopyOfAConfiguration(t *testing.T) {
	e := embed(t, host.Options{})
	stdio := &config.Stdio{Command: "x", Env: map[string]string{"BEFORE": "1"}}
	cfg := &config.Config{
		Servers:  []config.Server{{Label: "s", Transport: stdio}},
		Profiles: []config.Profile{{Name: "all", Servers: []string{"s"}}, {Name: "none", Servers: []string{}}},
	}
	if err := e.Reload(cfg); err != nil {
		t.Fatal(err)
	}
	stdio.Env["AFTER"], cfg.Profiles[0].Servers[0] = "1", "other"
	if got, err := e.Inspect(ofS); !slices.Contains(got.Variables, "BEFORE") || slices.Contains(got.Variables, "AFTER") {
		t.Errorf("the server would get %q, %v", got.Variables, err)
	}
	for profile, want := range map[string]int{"all": 1, "none": 0} {
		if names, err := e.ServersFor(host.Client{Profile: profile}); len(names) != want || err != nil {
			t.Errorf("the profile %q has %q, %v", profile, names, err)
		}
	}
}

func TestARelativeFolderIsTheSameWorkspace(t *testing.T) {
	e := embed(t, host.Options{})
	here, _ := filepath.Abs(".")
	if err := e.Reload(&config.Config{Servers: []config.Server{{Label: "s", Transport: config.Stdio{Command: "x"}, Workspaces: []string{here}}}}); err != nil {
		t.Fatal(err)
	}
	if inside, nowhere := e.Servers("."), e.Servers(""); len(inside) != 1 || len(nowhere) != 0 {
		t.Errorf("got %q for this folder, and %q for none", inside, nowhere)
	}
}

func TestDecodingNoBodyIsAnError(t *testing.T) {
	if _, diagnostics := host.DecodeConfig(nil, "", host.Options{}); !strings.Contains(diagnostics.Error(), "nil") {
		t.Errorf("got %v", diagnostics)
	}
}
