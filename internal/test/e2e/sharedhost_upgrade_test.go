//go:build linux

package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func (d *desk) beginStop() *testkit.Peer { return d.Start("sh", "-c", `exec "$0" stop >&2`, d.binary) }

// A numberedLoad is clients that each send calls numbered from 0.
type numberedLoad struct {
	t       *testing.T
	clients []*testkit.Peer
	ids     [][]rawjson.Value
	// checked is how many of each client's answers have been looked at.
	checked int
}

func (l *numberedLoad) send(n int) {
	for range n {
		for c, client := range l.clients {
			l.ids[c] = append(l.ids[c], client.BeginTool("echo", fmt.Sprintf(`{"client":%d,"n":%d}`, c, len(l.ids[c]))))
		}
	}
}

func (l *numberedLoad) awaitResults() {
	for ; l.checked < len(l.ids[0]); l.checked++ {
		for c, client := range l.clients {
			answer := client.AwaitResponse(l.ids[c][l.checked])
			if got, want := testkit.Text(answer.Result), fmt.Sprintf(`{"client":%d,"n":%d}`, c, l.checked); got != want {
				l.t.Fatalf("%s was answered with %s", want, answer.Raw)
			}
		}
	}
}

func TestNoStopOrUpgradeCostsACall(t *testing.T) {
	d := newDesk(t)
	d.install(0)
	s := d.server("s")
	d.configure(s)
	load := &numberedLoad{t: t, clients: []*testkit.Peer{d.connect("s"), d.connect("s"), d.connect("s")}, ids: make([][]rawjson.Value, 3)}
	// Its calls overlap, so a host that went on admitting them would never be idle.
	steady, gates := d.connect("s"), 0
	var open rawjson.Value
	overlap := func(goOn bool) {
		last, gate := open, fmt.Sprint("project/gate", gates)
		gates++
		if open = nil; goOn {
			open = steady.BeginTool("wait", fmt.Sprintf(`{"file":"gate%d"}`, gates))
		}
		if d.Write(gate, ""); last != nil {
			wantEqual(t, "an overlapping call", testkit.Text(steady.AwaitResponse(last).Result), "done")
		}
	}
	for round, end := range []string{"stop", "upgrade", "TERM", "upgrade", "stop"} {
		load.send(20)
		load.awaitResults()
		host := d.sharedHost()
		overlap(end != "upgrade")
		switch end {
		case "stop":
			d.beginStop()
		case "TERM":
			deliver(t, syscall.SIGTERM, host)
		case "upgrade":
			d.install(round)
			d.StartCommand(d.connectCommand("project", "s"))
		}
		testkit.Eventually(t, "the end of the host", func() bool {
			load.send(20)
			overlap(end != "upgrade")
			if end == "upgrade" {
				load.awaitResults() // It waits for a gap.
			}
			return !host.Alive()
		})
		overlap(false)
	}
	load.awaitResults()

	next := make([]int64, len(load.clients))
	for _, call := range s.Received(mcp.CallTool) {
		if !call.Params.Get("name").Is("echo") {
			continue
		}
		c, _ := call.Params.Get("arguments", "client").Int()
		if n, _ := call.Params.Get("arguments", "n").Int(); n != next[c] {
			t.Fatalf("client %d's call %d ran in the place of %d", c, n, next[c])
		}
		next[c]++
	}
	for c, client := range load.clients {
		wantEqual(t, "calls that ran", int(next[c]), len(load.ids[c]))
		wantNothingUnasked(t, client.Client)
	}
	t.Logf("%d calls", len(load.clients)*load.checked)
}

func TestCallsThatAStoppingHostRefusesWaitForTheNext(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	long := client.BeginTool("wait", `{"file":"done"}`)
	s.AwaitReceived(mcp.CallTool, 1)
	stop := d.beginStop()
	testkit.Eventually(t, "status says so", func() bool { return d.status().Host.Stopping })

	cancelled, carried := client.BeginTool("echo", `{"is":"cancelled"}`), client.BeginTool("echo", `{"is":"carried"}`)
	client.Cancel(cancelled)
	d.Write("project/done", "")
	wantEqual(t, "the call in flight", testkit.Text(client.AwaitResponse(long).Result), "done")
	wantEqual(t, "the later call's server", restartReason(client.AwaitResponse(carried).Result), "host_restart")
	wantEqual(t, "calls that ran", len(s.Received(mcp.CallTool)), 2)
	stop.Wait()
}

func TestUpgradeWaitsUntilItCostsNothing(t *testing.T) {
	t.Parallel()
	// Each makes the host busy, and returns what ends that.
	for name, occupy := range map[string]func(*desk, *server) func(){
		"a call in flight": func(d *desk, s *server) func() {
			client := d.connect("s")
			call := client.BeginTool("wait", `{"file":"done"}`)
			s.AwaitReceived(mcp.CallTool, 1)
			return func() {
				d.Write("project/done", "")
				wantEqual(d.t, "the call", testkit.Text(client.AwaitResponse(call).Result), "done")
			}
		},
		"a session's server": func(d *desk, _ *server) func() {
			client := d.connect("own")
			client.CallTool("echo", "{}")
			return client.CloseStdin
		},
		"forced": func(d *desk, _ *server) func() {
			d.connect("own").CallTool("echo", "{}")
			return func() { d.must("stop") }
		},
		"a file that no host could start from": func(d *desk, s *server) func() {
			d.WriteConfig("sever {}")
			d.refuses([]string{"reload"}, "sever")
			return func() { d.configure(s) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			s, own := d.server("s"), d.server("own")
			own.serverHCL = `scope = "session"`
			d.configure(s, own)
			elder := d.connect("s")
			old, release := d.sharedHost(), occupy(d, s)

			d.install(1) // At another path, as Homebrew does it.
			d.Run("touch", d.binary)
			newer := d.connect("s")
			newer.CallTool("echo", "{}")
			newer.CloseStdin()
			newer.Wait()
			wantPhrases(t, d.must("status"), "upgrade", "is pending", "mcpherd stop")
			wantEqual(t, "the host", d.sharedHost().PID, old.PID)

			release()
			awaitGone(t, old)
			elder.CallTool("echo", "{}")
			program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", d.sharedHost().PID))
			wantEqual(t, "the next host's program", program, d.binary)
			wantEqual(t, "the pending upgrade", d.status().Host.PendingUpgrade, "")
		})
	}
}

func TestServerCannotHaveItsCallRepeated(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	claim := fmt.Sprintf(`{"error":{"code":-32603,"message":"so it says","data":{%q:true}}}`, mcp.DataNotRun)
	wantError(t, d.connect("s").TryTool("raw", claim), "so it says")
}
