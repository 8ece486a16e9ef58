package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/tripwire"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// trialPatience bounds each wait of a trial. A stop takes 3 s at the most.
	trialPatience = 20 * time.Second
	hello         = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"doctor","version":"1"}}}`
)

// A guarantee is an event after which nothing of a server may remain.
type guarantee struct {
	// after completes "… was cleared after".
	after   string
	provoke func(context.Context, *trial)
}

func guarantees() []guarantee {
	both := guarantee{"host and plugin were both killed, and reap ran", func(ctx context.Context, t *trial) {
		kill(t.host, t.plugin)
		if book, err := ledger.Open(t.dir); err == nil && eventually(ctx, func() bool { return !t.host.Alive() }) {
			book.Reap(ctx, false)
		}
	}}
	if tripwire.Supported || runtime.GOOS == "windows" {
		both = guarantee{"host and plugin were both killed", func(ctx context.Context, t *trial) {
			eventually(ctx, t.helperWasSeen)
			kill(t.host, t.plugin)
		}}
	}
	return []guarantee{
		{"the server crashed", func(_ context.Context, t *trial) { kill(t.server.ID) }},
		{"the plugin was killed", func(_ context.Context, t *trial) { kill(t.plugin) }},
		{"the host was killed", func(_ context.Context, t *trial) { kill(t.host) }},
		both,
	}
}

func kill(processes ...proc.ID) {
	for _, id := range processes {
		id.Signal(proc.Kill)
	}
}

// checkContainment does not read the machine's settings but tries it: for each
// guarantee, with a real host, a real plugin and a real leak.
func checkContainment(ctx context.Context) []Finding {
	all := guarantees()
	findings := make([]Finding, len(all))
	var trials sync.WaitGroup
	for i, g := range all {
		trials.Go(func() { findings[i] = g.try(ctx) })
	}
	trials.Wait()
	return slices.Compact(findings)
}

func (g guarantee) try(ctx context.Context) Finding {
	const subject = "containment"
	var t trial
	err := t.start(ctx)
	if err == nil {
		g.provoke(ctx, &t)
	}
	cleared := err == nil && eventually(ctx, func() bool { return !t.server.Alive() && !t.helper.Alive() })
	said := t.end()
	switch {
	case err != nil:
		return Finding{Failure, subject, "a test server could not be run: " + cmp.Or(said, err.Error()),
			"mcpherd must be able to execute itself, create Unix sockets in the temporary folder, and list processes."}
	case !cleared:
		return Finding{Failure, subject, "a test server or its detached helper remained after " + g.after,
			"A sandbox may be hiding processes from mcpherd, or denying it signals. Run it outside that sandbox."}
	}
	return Finding{Verdict: OK, Subject: subject, Text: "a detached helper was cleared after " + g.after}
}

// A trial is a host of the [Canary], with a state folder of its own.
type trial struct {
	dir            string
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout         bytes.Buffer
	host, plugin   proc.ID
	server, helper proc.Process
}

// start returns once the canary's helper runs. [trial.end] is due in any case.
func (t *trial) start(ctx context.Context) (err error) {
	if t.dir, err = os.MkdirTemp("", "mcpherd-doctor"); err != nil {
		return err
	}
	server, err := canary(roleServer, t.dir)
	if err != nil {
		return err
	}
	t.cmd = exec.Command(server.Path, append([]string{"run", "--name", "canary", "--"}, server.Args...)...)
	t.cmd.Env, t.cmd.Stdout = append(os.Environ(), state.DirVariable+"="+t.dir), &t.stdout
	if t.stdin, err = t.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := t.cmd.Start(); err != nil {
		return err
	}
	host, ok := proc.Lookup(t.cmd.Process.Pid)
	if !ok {
		return proc.ErrUnreadable
	}
	t.host = host.ID
	fmt.Fprintln(t.stdin, hello)
	if !eventually(ctx, func() bool { return t.found() || !t.host.Alive() }) || !t.found() {
		return cmp.Or(context.Cause(ctx), errors.New("it did not start"))
	}
	return nil
}

func (t *trial) found() bool {
	server, serverRuns := readCanary(roleServer, t.dir)
	helper, helperRuns := readCanary(roleHelper, t.dir)
	t.server, t.helper = server, helper
	// The lineage proves that the pid is still the plugin's.
	for _, p := range proc.Descendants(t.host) {
		if p.PID == server.Parent {
			t.plugin = p.ID
		}
	}
	return serverRuns && helperRuns && t.plugin.PID != 0
}

func (t *trial) helperWasSeen() bool {
	entries, _ := os.ReadDir(filepath.Join(t.dir, "ledger"))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return slices.Contains(ledger.Seen(filepath.Join(t.dir, "ledger", entry.Name())), t.helper.ID)
	})
}

// end leaves nothing of the trial, and returns the error with which the host answered.
func (t *trial) end() (said string) {
	if t.cmd != nil && t.cmd.Process != nil {
		kill(t.server.ID, t.helper.ID)
		_ = t.stdin.Close()
		defer time.AfterFunc(trialPatience, func() { _ = t.cmd.Process.Kill() }).Stop()
		_ = t.cmd.Wait() // It may have been killed.
		eventually(context.Background(), func() bool { return !t.plugin.Alive() })
	}
	_ = os.RemoveAll(t.dir)
	return printable.Line(rawjson.Value(bytes.TrimSpace(t.stdout.Bytes())).Get("error", "message").Text(), 400)
}

func eventually(ctx context.Context, condition func() bool) bool {
	for giveUp := time.Now().Add(trialPatience); !condition(); time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(giveUp) {
			return false
		}
	}
	return true
}
