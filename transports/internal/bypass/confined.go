package bypass

import (
	"os"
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

// expire has the registry asked again, if that is due and nothing is in the way.
func (p *Package) expire() {
	r, ok := readRecord(p.recordPath)
	if checked, err := os.Stat(p.call.path(checkedFile)); !ok || !r.Moves || err != nil || within(checked.ModTime(), refreshEvery) {
		return
	}
	running := flock.New(r.Lock)
	defer running.Close()
	if unused, _ := running.TryLock(); unused {
		_, _ = os.Remove(p.recordPath), os.Remove(p.call.path(checkedFile))
	}
}

// keepOffline is for a launcher that runs in the server's sandbox, which has no
// registry, once its package is installed.
func keepOffline(cmd *exec.Cmd) {
	cmd.Env = append(cmd.Env, "npm_config_offline=true", "UV_OFFLINE=1")
}
