package bypass

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

const (
	// refreshEvery is how often the registry is asked for a newer release.
	refreshEvery    = 24 * time.Hour
	refreshPatience = 10 * time.Minute
)

// refreshIfDue fetches a newer release for the next start.
func (p *Package) refreshIfDue(ctx context.Context) {
	if !p.bypassed() || !p.record.Moves || p.call.confined() || !p.claimRefresh() {
		return
	}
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

// claimRefresh counts the attempt and not its success, so that a refresh which
// always fails, or always pushes the server past max_memory, is rare as well.
func (p *Package) claimRefresh() bool {
	asking := flock.New(p.call.path(askingLock))
	defer asking.Close()
	locked, _ := asking.TryLock()
	return locked && !changedWithin(p.call.path(checkedFile), refreshEvery) && p.markChecked() == nil
}

func (p *Package) markChecked() error { return state.WriteDisposable(p.call.path(checkedFile), nil) }
