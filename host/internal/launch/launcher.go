// Package launch starts transport plugins, keeps track of the processes below
// them, and sweeps up after each one, however it ended.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/reserve"
	"github.com/mcpherd/mcpherd/shared"
)

// A sweep of the ledger that fails is repeated, after a pause that doubles.
const (
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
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
	// reapDue holds a request for another sweep of the ledger.
	reapDue chan struct{}
	// releaseReserve gives back the descriptors that are kept for cleanup.
	releaseReserve func()

	orphanage orphanage

	mu sync.Mutex
	// abandoned holds the entries that a stop could not clear, each with the cause.
	abandoned map[*ledger.Entry]error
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
	l := &Launcher{
		Options: options, ledger: book, releaseReserve: reserve.Hold(),
		reapDue: make(chan struct{}, 1), abandoned: map[*ledger.Entry]error{},
	}
	l.closing, l.close = context.WithCancel(context.Background())
	l.reaps.Go(l.keepReaping)
	return l, nil
}

// Close waits for the launcher's own work. Every process must have been stopped;
// the error tells of any that could not be.
func (l *Launcher) Close() error {
	l.close()
	l.reaps.Wait()
	l.releaseReserve()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forgetCleared()
	return errors.Join(slices.Collect(maps.Values(l.abandoned))...)
}

// abandon leaves an entry to the sweeps of the ledger. Unless one clears it,
// [Launcher.Close] fails with the cause.
func (l *Launcher) abandon(entry *ledger.Entry, cause error) {
	entry.Abandon()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forgetCleared()
	l.abandoned[entry] = cause
	time.AfterFunc(firstRetry, l.reapInBackground)
}

func (l *Launcher) forgetCleared() {
	maps.DeleteFunc(l.abandoned, func(entry *ledger.Entry, _ error) bool { return !entry.Exists() })
}

func (l *Launcher) reapInBackground() {
	select {
	case l.reapDue <- struct{}{}:
	default:
	}
}

// keepReaping sweeps the ledger now, on request, and until a sweep has finished.
func (l *Launcher) keepReaping() {
	for pause := firstRetry; ; {
		findings := l.ledger.Reap(l.closing, false)
		l.report(findings)
		var retry <-chan time.Time
		if slices.ContainsFunc(findings, ledger.Finding.Unfinished) {
			retry, pause = time.After(pause), min(2*pause, lastRetry)
		} else {
			pause = firstRetry
		}
		select {
		case <-l.reapDue:
		case <-retry:
		case <-l.closing.Done():
			return
		}
	}
}

func (l *Launcher) report(findings []ledger.Finding) {
	for _, f := range findings {
		if len(f.Processes) > 0 {
			l.logKill(f.Server, "ended", f.Processes, "their host is dead")
			l.countReaped(f.Server, shared.ReapedByLedger, len(f.Processes))
		}
		if f.Err != nil && l.closing.Err() == nil {
			l.Logger.Warn("could not clear a ledger entry", "server", f.Server, "error", f.Err)
		}
	}
}

func (l *Launcher) logKill(server, action string, processes []proc.Process, reason string) {
	l.Logger.Warn(action+" leftover processes", "server", server, "processes", fmt.Sprint(processes), "reason", reason)
	logs.OpenFor("", state.LogPath(l.StateDir, server), nil).Note(fmt.Sprintf("%s %v: %s", action, processes, reason))
}

func (l *Launcher) countReaped(server, by string, processes int) {
	if processes > 0 && l.Observer != nil {
		l.Observer(shared.Event{Kind: shared.EventReaped, Server: server, Reason: by, Processes: processes})
	}
}
