package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wakeUps counts the times that a process's threads have gone to sleep.
func wakeUps(t *testing.T, pid int) (sum int) {
	t.Helper()
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, path := range threads {
		status, _ := os.ReadFile(path)
		_, rest, _ := strings.Cut(string(status), "\nvoluntary_ctxt_switches:")
		var count int
		if _, err := fmt.Sscan(rest, &count); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		sum += count
	}
	return sum
}

func TestAStdioPluginSleepsThroughItsServersCalls(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		const calls = 1000
		s := f.server("s")
		s.transport = transport
		host := f.run(s)
		host.Initialize("")
		plugin := host.Info("info").PPID
		before := wakeUps(t, plugin)
		for range calls {
			host.CallTool("echo", "{}")
		}
		if woken := wakeUps(t, plugin) - before; woken > calls/10 {
			t.Errorf("%d calls woke the plugin %d times", calls, woken)
		}
	})
}
