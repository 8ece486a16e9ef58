//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// The page is still loading, so the host must have seen the browser during the call.
func TestPlaywrightsBrowserDiesWhenHostAndPluginAreKilledTogether(t *testing.T) {
	env := testkit.NewEnv(t)
	s := connect(t, env, env.Dir, viaRun(t, playwright(t, env)))
	openPage(t, s, "doomed", func() {
		below := testkit.Descendants(t, s.host.PID)
		testkit.Eventually(t, "the host has seen the browser", func() bool {
			paths, _ := filepath.Glob(filepath.Join(env.StateDir, "ledger", "*", "record.json"))
			record, _ := os.ReadFile(paths[0])
			return !slices.ContainsFunc(below, func(p testkit.Process) bool {
				return p.Alive() && !strings.Contains(string(record), fmt.Sprintf(`"pid":%d,`, p.PID))
			})
		})
		env.Processes() // The environment now knows them, wherever they go.
		ours := []testkit.Process{s.host, below[0]}
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, p := range ours {
				_ = p.Signal(signal)
			}
		}
		killed := time.Now()
		env.AwaitNoProcesses(s.Process)
		t.Logf("%d processes were gone after %s", len(below), time.Since(killed))
	})
}
