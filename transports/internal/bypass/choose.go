package bypass

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

// choose finds a record that holds, and locks its copy.
func (p *Package) choose(ctx context.Context) error {
	if !p.dueInPlace() && p.recall() {
		return nil
	}
	if err := state.MakeDir(p.call.folder()); err != nil {
		return err
	}
	asking := flock.New(p.call.path(askingLock))
	if _, err := asking.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer asking.Close()
	ask := p.ask
	if p.dueInPlace() {
		ask = p.refreshInPlace
	} else if p.recall() {
		return nil
	}
	chosen, err := ask(ctx)
	if err != nil && !errors.Is(err, errDoubt) {
		return err
	}
	if err := p.remember(chosen); err != nil {
		return err
	}
	if !p.recall() {
		return errors.New("the package is changing")
	}
	return nil
}

// ask spares the registry, unless the package is new to us or missing.
func (p *Package) ask(ctx context.Context) (choice, error) {
	if _, err := os.Stat(p.call.path(checkedFile)); err == nil {
		if chosen, err := p.launcher.cached(ctx); !errors.Is(err, errFailed) {
			return chosen, err
		}
	}
	chosen, err := p.launcher.latest(ctx)
	if err == nil {
		err = p.markChecked()
	}
	return chosen, err
}

// recall takes the lock before it looks, so that what it finds stays true.
func (p *Package) recall() bool {
	r, ok := readRecord(p.recordPath)
	if !ok || r.Bin == "" && !r.suspect() {
		return false
	}
	running := flock.New(r.Lock)
	if locked, _ := running.TryRLock(); !locked || r.Stamp != p.stamp(r.choice) {
		_ = running.Close()
		return false
	}
	p.record, p.running = r, running
	_ = os.Chtimes(p.recordPath, time.Time{}, time.Now()) // At worst it is pruned, and made anew.
	return true
}

func (p *Package) remember(chosen choice) error {
	if chosen.Lock == "" {
		chosen.Lock = p.call.path(runningLock)
	}
	before, ok := readRecord(p.recordPath)
	if ok && before.Bin != chosen.Bin {
		_ = os.RemoveAll(p.call.path(compileFolder)) // Node files code by its path, and never clears up.
	}
	r := record{choice: chosen, Stamp: p.stamp(chosen)}
	if chosen.Bin == "" {
		r.Failed = time.Now()
	} else if ok && before.Stamp == r.Stamp {
		r.standing = before.standing
	}
	return r.write(p.recordPath)
}

func (p *Package) stamp(chosen choice) string { return p.inputs + stamp(p.call.env, chosen.Files...) }
