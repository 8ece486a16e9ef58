package launch

import "github.com/mcpherd/mcpherd/internal/process/proc"

// Stop ends the plugin and everything below it. It fails only if a process or a
// container remains, and then leaves the ledger entry for later sweeps.
func (p *Process) Stop(reason string) error {
	running := p.Census()
	p.mu.Lock()
	entry := p.entry
	p.entry = nil
	p.mu.Unlock()
	if entry == nil {
		return nil
	}
	entry.MarkStopping()
	p.log.Note("stopping: " + reason)

	pluginErr := p.client.Stop()
	p.launcher.countReaped(p.spec.Label, "plugin", countEnded(running, entry.Plugin))
	swept := map[proc.ID]bool{}
	tree, why := entry.Tree(), "they outlived their plugin"
	switch {
	case pluginErr != nil:
		why = pluginErr.Error()
		tree.Known = append(tree.Known, p.launcher.orphanage.claim(entry)...)
	case keepsItsOrphans(p.spec.Plugin):
		tree.Marker = "" // Nothing got past the plugin, and a search is costly.
	}
	_, err := entry.Sweep(tree, func(signal proc.Signal, processes []proc.Process) {
		p.launcher.logKill(p.spec.Label, "sent "+string(signal)+" to", processes, why)
		for _, process := range processes {
			swept[process.ID] = true
		}
	})
	p.launcher.countReaped(p.spec.Label, "host", len(swept))
	p.launcher.orphanage.discharge(entry)
	p.client.Release()

	if err != nil {
		entry.Abandon()
		p.launcher.mu.Lock()
		defer p.launcher.mu.Unlock()
		p.launcher.survivors = err
		return err
	}
	entry.End()
	return nil
}

func countEnded(processes []proc.Process, plugin proc.ID) (ended int) {
	for _, p := range processes {
		if p.ID != plugin && !p.Alive() {
			ended++
		}
	}
	return ended
}
