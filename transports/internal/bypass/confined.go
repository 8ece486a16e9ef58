package bypass

import (
	"context"
	"errors"
	"os/exec"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A launcher in a sandbox cannot write to the package's folder, whose records we
// trust, and so has no side caches. Its copy is refreshed in place instead, at a
// start when no server runs from it.

func (o Options) confined() bool { return o.Confine != nil }

func (o Options) start(cmd *exec.Cmd) (*proc.Child, error) {
	if o.confined() {
		return o.Confine(cmd, proc.SameGroup)
	}
	return proc.Start(cmd, proc.SameGroup)
}

// dueInPlace reports whether the registry is to be asked again, with nothing in the way.
func (p *Package) dueInPlace() bool {
	if !p.call.confined() || changedWithin(p.call.path(checkedFile), refreshEvery) {
		return false
	}
	r, ok := readRecord(p.recordPath)
	if !ok || !r.Moves {
		return false
	}
	running := flock.New(r.Lock)
	defer running.Close()
	unused, _ := running.TryLock()
	return unused
}

// refreshInPlace keeps the installed release if the registry is out of reach. As in
// the background, it is the attempt that counts.
func (p *Package) refreshInPlace(ctx context.Context) (choice, error) {
	chosen, err := p.launcher.latest(ctx)
	if ctx.Err() == nil {
		_ = p.markChecked() // At worst the next start asks too.
	}
	if errors.Is(err, errFailed) {
		return p.launcher.cached(ctx)
	}
	return chosen, err
}

// keepOffline is for a launcher that runs in the server's sandbox, which has no
// registry, once its package is installed. npm's notifier asks even when offline, and
// the refusal would be shown as the server's.
func keepOffline(cmd *exec.Cmd) {
	cmd.Env = append(cmd.Env, "npm_config_offline=true", "npm_config_update_notifier=false", "UV_OFFLINE=1")
}
