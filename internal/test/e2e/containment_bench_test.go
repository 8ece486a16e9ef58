//go:build linux && !fakexnu

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// BenchmarkHostKilled measures the time from the host's SIGKILL until the last
// process is gone, for one server and for 200. Each server has a plugin, a child
// and a detached helper.
func BenchmarkHostKilled(b *testing.B) {
	for _, tree := range []struct{ name, flags string }{
		{"cooperative", "-helper child -helper detach"},
		{"stubborn", "-ignore-eof -ignore-term -helper stubborn -helper detach,stubborn"},
	} {
		b.Run(tree.name, func(b *testing.B) {
			var one, many time.Duration
			for b.Loop() {
				one += timeToClear(b, 1, tree.flags)
				many += timeToClear(b, 200, tree.flags)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(one.Seconds()/float64(b.N), "s/1-server")
			b.ReportMetric(many.Seconds()/float64(b.N), "s/200-servers")
			b.ReportMetric((many-one).Seconds()/float64(b.N), "s/difference")
		})
	}
}

func timeToClear(b *testing.B, servers int, flags string) time.Duration {
	const processesEach = 4
	env := testkit.NewEnv(b)
	var hcl strings.Builder
	for i := range servers {
		name := fmt.Sprint("server", i)
		hcl.WriteString((&server{name: name, command: append([]string{testkit.Server(b), "-name", name}, strings.Fields(flags)...)}).block())
	}
	env.WriteConfig(hcl.String())
	host := env.Start(testkit.Binary(b), "serve", "--stdio")
	host.Initialize(`{}`)
	for i := range servers {
		host.CallTool(fmt.Sprintf("server%d__echo", i), `{}`)
	}
	tree := testkit.Descendants(b, host.Process.PID)
	if len(tree) != servers*processesEach {
		b.Fatalf("%d processes run, want %d", len(tree), servers*processesEach)
	}
	return timeToEnd(b, tree, func() { sendAll(b, syscall.SIGKILL, host.Process) })
}

// BenchmarkAllKilled kills a host and its plugin at once, as an unprivileged user,
// and runs no reap. It fails if a process is left after 1 s, or a decoy is harmed.
// Each iteration is one kill, under the two stdio transports in turn.
func BenchmarkAllKilled(b *testing.B) {
	var times []time.Duration
	for b.Loop() {
		transport := []string{config.StdioWatchdog, config.StdioDirect}[len(times)%2]
		times = append(times, timeAfterKillingAll(b, transport))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms/median")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "ms/worst")
	if worst := times[len(times)-1]; worst > time.Second {
		b.Errorf("a process outlived the kill by %s", worst)
	}
}

func timeAfterKillingAll(b *testing.B, transport string) time.Duration {
	env := testkit.NewEnv(b)
	cmd := env.Command(testkit.Binary(b), append([]string{"run", "--transport", transport, "--", testkit.Server(b)}, worstSeenTree(transport)...)...)
	if os.Geteuid() == 0 {
		unprivileged(b, env, cmd)
	}
	host := env.StartCommand(cmd)
	host.Initialize(`{}`)
	plugin := testkit.Find(b, host.Info("info").PPID)
	// The decoy is the server's program and user, in the host's group.
	twin := env.Command(cmd.Args[slices.Index(cmd.Args, "--")+1])
	twin.SysProcAttr = cmd.SysProcAttr
	decoy := env.StartCommand(twin)
	decoy.Initialize(`{}`)
	tree := testkit.Descendants(b, host.Process.PID)
	tree = slices.DeleteFunc(tree, func(p testkit.Process) bool { return p.Zombie })
	for _, p := range tree {
		awaitRecorded(b, env, p)
	}

	sendAll(b, syscall.SIGSTOP, host.Process, plugin)
	took := timeToEnd(b, tree, func() { sendAll(b, syscall.SIGKILL, host.Process, plugin) })
	host.Wait()
	decoy.CallTool("echo", `{}`)
	decoy.CloseStdin()
	decoy.Wait()
	return took
}

func sendAll(b *testing.B, signal syscall.Signal, processes ...testkit.Process) {
	for _, p := range processes {
		if err := p.Signal(signal); err != nil {
			b.Fatal(err)
		}
	}
}

// timeToEnd returns the time from kill until the last of the tree has ended.
func timeToEnd(b *testing.B, tree []testkit.Process, kill func()) time.Duration {
	// Waiting on descriptors takes no processor time from what is measured.
	exits := make([]unix.PollFd, len(tree))
	for i, p := range tree {
		fd, err := unix.PidfdOpen(p.PID, 0)
		if err != nil {
			b.Fatal(err)
		}
		defer unix.Close(fd)
		exits[i] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	}

	killed := time.Now()
	kill()
	for len(exits) > 0 {
		switch n, err := unix.Poll(exits[:1], int(testkit.Patience.Milliseconds())); {
		case n == 1:
			exits = exits[1:]
		case !errors.Is(err, unix.EINTR):
			b.Fatalf("still running: %v (%v)", slices.DeleteFunc(tree, func(p testkit.Process) bool { return !p.Alive() }), err)
		}
	}
	return time.Since(killed)
}
