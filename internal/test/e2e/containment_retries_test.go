//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/shared"
)

// retryAtOnce parks a server at a limit, and counts the failures of all servers.
type retryAtOnce struct {
	limit    int
	failures *atomic.Int32
}

func (r retryAtOnce) CheckRestart(h shared.FailureHistory) shared.Decision {
	r.failures.Add(1)
	if h.Failures < r.limit {
		return shared.Decision{Action: shared.Retry}
	}
	return shared.Decision{Action: shared.Park}
}

// The host is embedded, so that its goroutines can be counted. That is also why
// the test is not parallel.
func TestTwoHundredFailedHandshakesLeaveNothing(t *testing.T) {
	const servers, attempts = 8, 25
	// What a host and its client hold. A leak in one start of ten would exceed it.
	const slack = 16
	f := &fixture{Env: testkit.NewEnv(t), t: t}
	var hcl strings.Builder
	for i := range servers {
		fault := []string{"hang", "junk", "bad-result", "close-stdout"}[i%4]
		s := f.server(fmt.Sprint("server", i), "-on", "initialize="+fault, "-helper", "detach")
		s.serverHCL = "start = \"eager\"\nconnect_timeout = \"300ms\""
		hcl.WriteString(s.block())
	}
	policy := retryAtOnce{attempts, new(atomic.Int32)}
	options := host.Options{Binary: testkit.Binary(t), StateDir: f.StateDir, Env: f.Vars(), RestartPolicy: policy}
	cfg, diagnostics := host.LoadConfig(f.WriteConfig(hcl.String()), options)
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	// The collector would close a forgotten file, and hide the leak.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	goroutines, descriptors := runtime.NumGoroutine(), testkit.Descriptors(t, os.Getpid())

	h, err := host.New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	hostIn, clientOut := io.Pipe()
	clientIn, hostOut := io.Pipe()
	go func() { _ = h.Serve(t.Context(), hostIn, hostOut, host.Client{}) }()
	testkit.NewClient(t, clientIn, clientOut).Initialize(`{}`)

	for n := range int32(servers * attempts) {
		testkit.Eventually(t, "another start fails", func() bool { return policy.failures.Load() > n })
	}
	wantEqual(t, "child processes, dead or alive", len(testkit.Descendants(t, os.Getpid())), 0)
	wantEqual(t, "processes", len(f.Processes()), 0)
	wantEqual(t, "records left in the ledger", len(f.ledgerRecords()), 0)
	testkit.Eventually(t, "goroutines end", func() bool { return runtime.NumGoroutine() <= goroutines+slack })
	testkit.Eventually(t, "descriptors are closed", func() bool { return testkit.Descriptors(t, os.Getpid()) <= descriptors+slack })
}
