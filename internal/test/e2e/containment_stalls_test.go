//go:build linux

package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A test cannot step the machine's clock or put it to sleep. Stopping every
// process for longer than the timeout is what a sleep looks like from inside.
func TestSleepEndsNoHealthyServerAndHidesNoDeadOne(t *testing.T) {
	f := newFixture(t)
	s, doomed := f.server("one"), f.server("doomed", "-helper", "detach")
	s.serverHCL = `timeout = "4s"`
	h := f.herd(f.serve(s, doomed), s)
	dies := testkit.Find(t, h.Info("doomed__info").PID)
	call := h.BeginTool("one__wait", fmt.Sprintf(`{"file":%q}`, f.Path("done")))
	s.AwaitReceived("tools/call", 2)

	all, tree := f.Processes(), doomed.processes()
	suspend(t, all...)
	deliver(t, syscall.SIGKILL, dies)
	time.Sleep(5500 * time.Millisecond)
	deliver(t, syscall.SIGCONT, all...)

	awaitGone(t, tree...)
	f.Write("done", "")
	if err := h.AwaitResponse(call).Err(); err != nil {
		t.Errorf("the call failed: %v", err)
	}
	wantEqual(t, "the server's pid", h.Info("one__info").PID, h.main.PID)
}

func TestCallsDuringASlowStartShareIt(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-flag-file", f.Path("flags"))
	h := f.herd(f.run(s), s)
	f.Write("flags", "-start-after\n"+f.Path("go")+"\n")
	wantError(t, h.TryTool("crash", `{}`))
	var calls []rawjson.Value
	for range 100 {
		calls = append(calls, h.BeginTool("echo", `{}`))
	}
	s.Await(testserver.Started, 2)
	f.Write("go", "")
	for _, call := range calls {
		if err := h.AwaitResponse(call).Err(); err != nil {
			t.Fatal(err)
		}
	}
	wantEqual(t, "starts", s.Count(testserver.Started), 2)
}

func TestServerThatExitsAtOnceIsStartedWithBackoff(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-flag-file", f.Path("flags"))
	h := f.herd(f.run(s), s)
	f.Write("flags", "-exit\n3\n")
	began := time.Now()
	wantError(t, h.TryTool("crash", `{}`))
	testkit.Eventually(t, "two more starts", func() bool {
		wantError(t, h.TryTool("echo", `{}`))
		return s.Count(testserver.Started) >= 3
	})
	// A busy machine can only make this longer.
	if took := time.Since(began); took < 3*time.Second {
		t.Errorf("two restarts came within %v, not after 1 s and 2 s", took)
	}
}

func TestLongCallOfASerialServerOutlastsEveryLimit(t *testing.T) {
	f := newFixture(t)
	s := f.server("one", "-serial")
	s.serverHCL = "keepalive_interval = \"5s\"\n" + lifecycle("idle_timeout = \"1s\"\nmax_lifetime = \"1s\"")
	host := f.serve(s)
	host.Initialize(`{}`)
	host.CallTool("one__wait", `{"ms":6000}`)
	f.AwaitNoProcesses(host.Process)
	wantEqual(t, "pings", len(s.Received("ping")), 0)
}

func TestFrozenPluginDelaysNeitherCallsNorTheStop(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one", "-helper", "child")
		s.transport = transport
		h := f.herd(f.run(s), s)
		tree := append(s.processes(), h.plugin)
		suspend(t, h.plugin)
		h.CallTool("echo", `{}`)
		h.CloseStdin()
		wantEqual(t, "the host's status", h.Wait(), 0)
		wantGone(t, tree...)
	})
}

func TestMisbehavingPluginAffectsOnlyItsServer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault  string
		serves bool
	}{
		"prints and logs odd JSON": {`echo Welcome; echo '{"@level":30}' >&2`, true},
		"crashes":                  {`sleep 600 & exit 3`, false},
		"freezes":                  {`sleep 600 & kill -STOP $$`, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			// Its first run, which is for its schema, goes well.
			program := f.script("plugin", fmt.Sprintf("if ! mkdir %q 2>/dev/null; then %s; fi\nexec %q transport stdio-watchdog",
				f.Path("ran"), c.fault, testkit.Binary(t)))
			s, other := f.server("one"), f.server("other")
			if s.transport = "odd"; !c.serves {
				s.serverHCL = `connect_timeout = "2s"`
			}
			f.WriteConfig(fmt.Sprintf("plugin \"odd\" {\ncommand = %q\n}\n", program) + s.block() + other.block())
			h := f.herd(f.start("serve", "--stdio"), other)
			wantEqual(t, "the server answers", h.TryTool("one__echo", `{}`).Err() == nil, c.serves)
			if !c.serves {
				f.AwaitNoProcesses(h.Process, h.plugin, h.main)
			}
			wantEqual(t, "the other server's pid", h.Info("other__info").PID, h.main.PID)
		})
	}
}
