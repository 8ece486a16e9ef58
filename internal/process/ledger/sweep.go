package ledger

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/container"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// Tree describes the processes that the entry may have left running.
func (e *Entry) Tree() (proc.Tree, error) {
	notes, err := e.notes()
	return proc.Tree{Known: e.Seen, Leader: e.Plugin, Marker: e.Marker, SessionOnly: e.SessionOnly, Spare: notes.Spare, Unspared: e.Main}, err
}

// Sweep ends what is left of the start, once its plugin is gone, and with the
// entry's grace. The processes go first, since an engine's command passes TERM
// on to its container.
func (e *Entry) Sweep(sweep proc.Sweep) ([]container.ID, error) {
	sweep.Grace = e.StopGrace
	sweepErr := sweep.Run()
	removed, err := e.removeContainers(context.Background())
	if errors.Is(sweepErr, proc.ErrRestless) && err != nil {
		return removed, err // A caller may make light of the one, but not of the other.
	}
	return removed, errors.Join(sweepErr, err)
}

// Containers lists what [Entry.removeContainers] would remove.
func (e *Entry) Containers(ctx context.Context) ([]container.ID, error) {
	notes, err := e.notes()
	if notes.Container == nil {
		return nil, err
	}
	return notes.Container.Find(ctx)
}

// removeContainers removes the start's container, if it left one. Unlike a
// process, a container can outlast a reboot.
func (e *Entry) removeContainers(ctx context.Context) ([]container.ID, error) {
	notes, err := e.notes()
	if err != nil {
		return nil, err
	}
	stateDir := filepath.Dir(filepath.Dir(e.Dir))
	ids, err := notes.RemoveContainer(ctx, e.Dir, state.LogPath(stateDir, e.Server), "it outlived its plugin")
	if err != nil {
		return nil, fmt.Errorf("%w; later sweeps will try again, until %s is deleted", err, e.Dir)
	}
	return ids, nil
}
