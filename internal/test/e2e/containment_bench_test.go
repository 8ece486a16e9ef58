//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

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
	if err := host.Process.Signal(syscall.SIGKILL); err != nil {
		b.Fatal(err)
	}
	for len(exits) > 0 {
		switch n, err := unix.Poll(exits[:1], int(testkit.Patience.Milliseconds())); {
		case n == 1:
			exits = exits[1:]
		case !errors.Is(err, unix.EINTR):
			b.Fatalf("still running: %v (%v)", env.Processes(), err)
		}
	}
	return time.Since(killed)
}
