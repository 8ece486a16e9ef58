package bypass

import (
	"context"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/trial"
)

// settling is how long a start is left in peace. A server that fails sooner has
// failed to start.
const settling = 5 * time.Second

// An outcome is how one start of the server went.
type outcome struct {
	verdict trial.Verdict
	// settled says that it ran for longer than settling.
	settled bool
	crashed bool
}

// Attend does the upkeep in the background once the server has settled, and notes how
// the start went. stop is due before the server is stopped. The copy stays locked for
// as long as this process lives, which outlasts the server.
func (p *Package) Attend(server *proc.Child) (stop func()) {
	if p == nil || p.record.Bin == "" {
		return func() {}
	}
	began := time.Now()
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	work.Go(func() {
		select {
		case <-ctx.Done():
		case <-time.After(settling):
			prune(ctx, p.call.StateDir)
			p.refreshIfDue(ctx)
		}
	})
	return func() {
		o := outcome{verdict: trial.Read(p.call.RunDir), settled: time.Since(began) >= settling}
		select {
		case <-server.Exited():
			o.crashed = !server.Exit().Success
		default:
		}
		cancel()
		work.Wait()
		p.judge(o)
	}
}

// NeverRan takes the place of [Package.Attend] if the server could not be spawned.
func (p *Package) NeverRan() {
	if p != nil {
		p.judge(outcome{verdict: trial.Failed, crashed: true})
	}
}

// judge notes an outcome in the record, unless that is of another copy by now.
func (p *Package) judge(o outcome) {
	r, ok := readRecord(p.recordPath)
	if now := r.after(o, p.bypassed()); ok && r.Stamp == p.record.Stamp && now != r.standing {
		r.standing = now
		_ = r.write(p.recordPath) // The next start judges again.
	}
}

// after hands a package to its launcher if a start without it has failed. If it then
// fails there too, the launcher's absence was not the cause.
func (s standing) after(o outcome, bypassed bool) standing {
	crashedAtOnce := o.crashed && !o.settled
	switch {
	case s.Trusted, o.verdict == trial.Void:
	case !bypassed:
		if crashedAtOnce {
			return standing{}
		}
	case o.settled && o.verdict == trial.Passed:
		return standing{Trusted: true}
	case o.settled:
		return standing{Hung: true}
	case crashedAtOnce, o.verdict == trial.Failed:
		return standing{Failed: time.Now()}
	}
	return s
}
