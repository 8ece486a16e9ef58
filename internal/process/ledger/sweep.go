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
func (e *Entry) Tree() proc.Tree {
	return proc.Tree{Known: e.Seen, Leader: e.Plugin, Marker: e.Marker, Spare: readNotes(e.Dir).Spare, Unspared: e.Main}
}

// Sweep ends what is left of the start, once its plugin is gone. The processes
// go first, since an engine's command passes TERM on to its container.
func (e *Entry) Sweep(tree proc.Tree, report func(proc.Signal, []proc.Process)) ([]container.ID, error) {
	sweepErr := proc.Sweep{Tree: tree, Grace: e.StopGrace, Report: report}.Run()
	removed, err := e.RemoveContainers(context.Background())
	return removed, errors.Join(sweepErr, err)
}

// Containers lists what [Entry.RemoveContainers] would remove.
func (e *Entry) Containers(ctx context.Context) ([]container.ID, error) {
	if c := readNotes(e.Dir).Container; c != nil {
		return c.Find(ctx)
	}
	return nil, nil
}

// RemoveContainers removes the start's container, if it left one. Unlike a
// process, a container can outlast a reboot.
func (e *Entry) RemoveContainers(ctx context.Context) ([]container.ID, error) {
	stateDir := filepath.Dir(filepath.Dir(e.Dir))
	ids, err := readNotes(e.Dir).RemoveContainer(ctx, e.Dir, state.LogPath(stateDir, e.Server), "it outlived its plugin")
	if err != nil {
		return nil, fmt.Errorf("%w; later sweeps will try again, until %s is deleted", err, e.Dir)
	}
	return ids, nil
}
