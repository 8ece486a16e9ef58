package launch

import (
	"cmp"
	"errors"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

// Stop ends the plugin and everything below it. It fails only if a process or a
// container remains, or may, and then leaves the ledger entry for later sweeps.
func (p *Process) Stop(reason string) error {
	running := p.Census()
	p.mu.Lock()
	p.endEarlyLooks()
	entry := p.entry
	p.entry = nil
	p.mu.Unlock()
	if entry == nil {
		return nil
	}
	entry.MarkStopping()
	p.log.Note("stopping: " + reason)

	pluginErr := p.client.Stop()
	p.log.Flush()
	if pluginErr != nil {
		p.log.NoteFailure("at the stop", pluginErr)
	}
	p.launcher.countReaped(p.spec.Label, shared.ReapedByPlugin, countEnded(running, entry.Plugin))
	err := p.sweep(entry, pluginErr)
	if p.tripwires != nil {
		p.tripwires.Close(err == nil || errors.Is(err, proc.ErrRestless))
	}
	p.launcher.orphanage.discharge(entry)
	p.client.Release()

	switch {
	case err == nil:
		entry.End()
	case errors.Is(err, proc.ErrRestless):
		// A busy machine can cause that too, so it is not held against the server.
		p.launcher.Logger.Warn("could not make sure that every process is gone", "server", p.spec.Label, "error", err)
		p.log.Note(err.Error())
		p.launcher.abandon(entry, nil)
	default:
		p.launcher.abandon(entry, err)
		return err
	}
	return nil
}

// sweep ends what outlived the plugin, which stopped with pluginErr.
func (p *Process) sweep(entry *ledger.Entry, pluginErr error) error {
	if entry.Plugin.PID == 0 {
		return nil // It never ran.
	}
	tree, err := entry.Tree()
	if err != nil {
		return err
	}
	why := "they outlived their plugin"
	var orphans []proc.ID
	switch {
	case pluginErr != nil:
		why, _, _ = strings.Cut(pluginErr.Error(), ";") // What it printed is in the log already.
		orphans, err = p.launcher.orphanage.claim(entry)
		tree.Known = append(tree.Known, orphans...)
	case keepsItsOrphans(p.spec.Plugin):
		tree.Marker = "" // Nothing got past the plugin, and a search is costly.
	}
	swept := map[proc.ID]bool{}
	sweep := proc.Sweep{Tree: tree, Report: func(signal proc.Signal, processes []proc.Process) {
		p.launcher.logKill(p.spec.Label, "sent "+string(signal)+" to", processes, why)
		for _, process := range processes {
			swept[process.ID] = true
		}
	}}
	if p.tripwires != nil {
		sweep.KillGroups = p.tripwires.TripGroups
	}
	_, sweepErr := entry.Sweep(sweep)
	p.launcher.countReaped(p.spec.Label, shared.ReapedByHost, len(swept))
	return cmp.Or(sweepErr, err)
}

func countEnded(processes []proc.Process, plugin proc.ID) (ended int) {
	for _, p := range processes {
		if p.ID != plugin && !p.Alive() {
			ended++
		}
	}
	return ended
}
