//go:build linux

package host_test

import (
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

const failures = 200

func TestHungHandshakesLeaveNothing(t *testing.T) {
	env := testkit.NewEnv(t)
	journal := env.Journal("server")
	server := serverWithHelper(t, journal, "-on", "initialize=hang")
	server.ConnectTimeout = 500 * time.Millisecond
	// Each session has a server of its own, so the timeouts run side by side.
	clients := connect(t, env, server, 20)
	before := takeBaseline(t)

	// On a busy machine an attempt may time out before its handshake, so the
	// count is the server's.
	for attempts := 0; len(journal.Received("initialize")) < failures; attempts += len(clients) {
		if attempts > 10*failures {
			t.Fatalf("%d attempts reached only %d handshakes", attempts, len(journal.Received("initialize")))
		}
		ids := make([]rawjson.Value, len(clients))
		for i, client := range clients {
			ids[i] = client.Begin("initialize", `{"protocolVersion":"2025-11-25","capabilities":{}}`)
		}
		for i, client := range clients {
			if answer := client.AwaitResponse(ids[i]); !strings.Contains(string(answer.Raw), "connect_timeout") {
				t.Fatalf("a hung handshake gave %s", answer.Raw)
			}
		}
	}
	before.awaitReturn(t, env)
}

func TestCrashesLeaveNothing(t *testing.T) {
	env := testkit.NewEnv(t)
	journal := env.Journal("server")
	client := connect(t, env, serverWithHelper(t, journal), 1)[0]
	before := takeBaseline(t)

	client.Initialize("")
	for range failures {
		answer := client.AwaitResponse(client.BeginTool("crash", `{"status":3}`))
		if !strings.Contains(string(answer.Raw), "exited with status 3") {
			t.Fatalf("a crash gave %s", answer.Raw)
		}
	}
	before.awaitReturn(t, env)
	if starts := journal.Count(testserver.Started); starts != failures {
		t.Errorf("%d crashes took %d starts", failures, starts)
	}
}

// neverWait is a restart policy without backoff or parking.
type neverWait struct{}

func (neverWait) CheckRestart(shared.FailureHistory) shared.Decision {
	return shared.Decision{Action: shared.Retry}
}

func serverWithHelper(t *testing.T, journal *testkit.Journal, flags ...string) config.Server {
	args := append([]string{"-journal", journal.Path, "-helper", "detach"}, flags...)
	return config.Server{Label: "server", Scope: config.ScopeSession, Transport: config.Stdio{Command: testkit.Server(t), Args: args}}
}

// connect embeds a host of one server, and opens n sessions that last as long
// as the test.
func connect(t *testing.T, env *testkit.Env, server config.Server, n int) (clients []*testkit.Client) {
	t.Helper()
	env.Apply()
	h, err := host.New(&config.Config{Servers: []config.Server{server}}, host.Options{Binary: testkit.Binary(t), RestartPolicy: neverWait{}})
	if err != nil {
		t.Fatal(err)
	}
	var sessions sync.WaitGroup
	t.Cleanup(func() {
		sessions.Wait()
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	for range n {
		hostIn, clientOut := io.Pipe()
		clientIn, hostOut := io.Pipe()
		sessions.Go(func() {
			if err := h.Serve(t.Context(), hostIn, hostOut, host.Client{Server: server.Label}); err != nil {
				t.Error(err)
			}
		})
		client := testkit.NewClient(t, clientIn, clientOut)
		client.Result("ping", "")
		clients = append(clients, client)
	}
	return clients
}

// A baseline is what this process holds while no server runs.
type baseline struct {
	descriptors int
	goroutines  goleak.Option
}

func takeBaseline(t *testing.T) baseline {
	// The collector would close a forgotten file, and hide the leak.
	percent := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	return baseline{testkit.Descriptors(t, os.Getpid()), goleak.IgnoreCurrent()}
}

// awaitReturn looks while the host and its sessions are still open, since
// closing them might free what a long-lived host would keep.
func (b baseline) awaitReturn(t *testing.T, env *testkit.Env) {
	t.Helper()
	env.AwaitNoProcesses()
	testkit.Eventually(t, "no zombie is left", func() bool { return len(env.Zombies()) == 0 })
	testkit.Eventually(t, "the descriptors are back where they began", func() bool {
		return testkit.Descriptors(t, os.Getpid()) <= b.descriptors
	})
	err := goleak.Find(b.goroutines)
	for deadline := time.Now().Add(testkit.Patience); err != nil && time.Now().Before(deadline); {
		err = goleak.Find(b.goroutines)
	}
	if err != nil {
		t.Error(err)
	}
}
