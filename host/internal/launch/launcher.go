// Package launch starts transport plugins, keeps track of the processes below
// them, and sweeps up after each one, however it ended.
package launch

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

// Options configure a [Launcher].
type Options struct {
	StateDir string
	// Binary serves the built-in transports; this very program if empty.
	Binary string
	// Stderr, if set, gets a copy of every server's log. It must not block.
	Stderr   io.Writer
	Logger   hclog.Logger
	Observer shared.Observer
}

// A Launcher starts the plugins of one host.
type Launcher struct {
	Options
	ledger *ledger.Ledger

	closing context.Context
	close   context.CancelFunc
	reaps   sync.WaitGroup
	reaping atomic.Bool

	orphanage orphanage

	mu sync.Mutex
	// survivors is the last error from a tree that would not die.
	survivors error
}

// New returns a launcher, and begins to clear what dead hosts left behind.
func New(options Options) (*Launcher, error) {
	if err := state.MakeDir(options.StateDir); err != nil {
		return nil, err
	}
	book, err := ledger.Open(options.StateDir)
	if err != nil {
		return nil, err
	}
	l := &Launcher{Options: options, ledger: book}
	l.closing, l.close = context.WithCancel(context.Background())
	l.reapInBackground()
	return l, nil
}

// Close waits for the launcher's own work. Every process must have been stopped;
// the error tells of any that could not be.
func (l *Launcher) Close() error {
	l.close()
	l.reaps.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.survivors
}

func (l *Launcher) reapInBackground() {
	if l.reaping.CompareAndSwap(false, true) {
		l.reaps.Go(func() {
			defer l.reaping.Store(false)
			l.report(l.ledger.Reap(l.closing, false))
		})
	}
}

func (l *Launcher) report(findings []ledger.Finding) {
	for _, f := range findings {
		if len(f.Processes) > 0 {
			l.logKill(f.Server, "ended", f.Processes, "their host is dead")
			l.countReaped(f.Server, "ledger", len(f.Processes))
		}
		if f.Err != nil && l.closing.Err() == nil {
			l.Logger.Warn("could not clear a ledger entry", "server", f.Server, "error", f.Err)
		}
	}
}

func (l *Launcher) logKill(server, action string, processes []proc.Process, reason string) {
	l.Logger.Warn(action+" leftover processes", "server", server, "processes", fmt.Sprint(processes), "reason", reason)
	logs.Open(state.LogPath(l.StateDir, server), nil).Note(fmt.Sprintf("%s %v: %s", action, processes, reason))
}

func (l *Launcher) countReaped(server, by string, processes int) {
	if processes > 0 && l.Observer != nil {
		l.Observer(shared.Event{Kind: shared.EventReaped, Server: server, Reason: by, Processes: processes})
	}
}
