package bypass

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const (
	// settling is how long a start is left in peace. A server that fails sooner
	// has failed to start.
	settling = 5 * time.Second
	// refreshEvery is how often the registry is asked for a newer release.
	refreshEvery    = 24 * time.Hour
	refreshPatience = 10 * time.Minute
)

// Attend notes how the server's start went, and then fetches a newer release for
// the next start, if that is due. It works in the background until [Package.Stop].
func (p *Package) Attend(server *proc.Child) {
	if p == nil || p.record.Bin == "" {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	p.stopAttending = func() { cancel(); work.Wait() }
	work.Go(func() {
		select {
		case <-server.Exited():
			p.judge(!server.Exit().Success)
		case <-ctx.Done(): // It might have failed yet.
		case <-time.After(settling):
			p.judge(false)
			if p.bypassed() && p.record.Moves && !p.call.confined() && p.claimRefresh() {
				p.refresh(ctx)
			}
		}
	})
}

// Stop ends what [Package.Attend] began. The copy stays locked for as long as this
// process lives, which outlasts the server.
func (p *Package) Stop() {
	if p != nil && p.stopAttending != nil {
		p.stopAttending()
	}
}

// judge hands a package to its launcher if its first start without it has failed.
// If it then fails there too, the launcher's absence was not the cause.
func (p *Package) judge(failed bool) {
	r := p.record
	switch {
	case r.Trusted, !p.bypassed() && !failed:
		return
	case p.bypassed() && failed:
		r.Failed = time.Now()
	default:
		r.Trusted = true
	}
	_ = r.write(p.recordPath) // The next start judges again.
}

// claimRefresh counts the attempt and not its success, so that a refresh which
// always fails, or always pushes the server past max_memory, is rare as well.
func (p *Package) claimRefresh() bool {
	asking := flock.New(p.call.path(askingLock))
	defer asking.Close()
	if locked, _ := asking.TryLock(); !locked {
		return false
	}
	if checked, err := os.Stat(p.call.path(checkedFile)); err == nil && within(checked.ModTime(), refreshEvery) {
		return false
	}
	return p.markChecked() == nil
}

func (p *Package) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	p.call.StopGrace = 0 // It changes nothing that is in use, and a stop must not wait for it.
	chosen, err := p.launcher.refresh(ctx)
	if err == nil && chosen.Bin != p.record.Bin {
		err = p.remember(chosen)
	}
	switch was := p.record.Release; {
	case errors.Is(err, context.Canceled):
	case err != nil:
		fmt.Fprintf(p.call.Log, "mcpherd: %s was not refreshed, and stays at %s: %v\n", was.Name, was.Version, err)
	case chosen.Release != was:
		fmt.Fprintf(p.call.Log, "mcpherd: %s %s is installed for the next start\n", was.Name, chosen.Release.Version)
	}
}

// within is false of a time to come, which a clock that was set back leaves.
func within(then time.Time, limit time.Duration) bool {
	age := time.Since(then)
	return age >= 0 && age < limit
}
