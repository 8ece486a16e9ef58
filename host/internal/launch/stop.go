package launch

import (
	"runtime"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/builtin"
	"github.com/mcpherd/mcpherd/internal/proc"
)

// Stop ends the plugin and everything below it. It fails only with
// [shared.ErrSurvivors], and then leaves the ledger entry for later sweeps.
func (p *Process) Stop(reason string) error {
	p.Census()
	p.mu.Lock()
	entry := p.entry
	p.entry = nil
	p.mu.Unlock()
	if entry == nil {
		return nil
	}
	defer p.launcher.countLeaky(p.spec.Plugin, -1)
	entry.MarkStopping()
	p.log.Note("stopping: " + reason)

	pluginErr := p.client.Stop()
	tree, why := entry.Tree(), "they outlived their plugin"
	switch {
	case pluginErr != nil:
		why = pluginErr.Error()
		tree.Known = append(tree.Known, p.launcher.unclaimedOrphans(p.spec.Plugin, entry.Plugin)...)
	case keepsItsOrphans(p.spec.Plugin):
		tree.Marker = "" // Nothing got past the plugin, and a search is costly.
	}
	err := entry.Sweep(tree, func(signal proc.Signal, processes []proc.Process) {
		p.launcher.logKill(p.spec.Label, "sent "+string(signal)+" to", processes, why)
	})
	if len(tree.Spare) > 0 {
		_, spared := tree.Find()
		p.launcher.rememberSpared(spared)
	}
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

// keepsItsOrphans reports whether no descendant of the plugin can be orphaned
// past it, for as long as it lives.
func keepsItsOrphans(p config.Plugin) bool {
	return p.Command == "" && (p.Name == builtin.HTTP || p.Name == builtin.StdioWatchdog && runtime.GOOS == "linux")
}

func (l *Launcher) countLeaky(p config.Plugin, change int) {
	if !keepsItsOrphans(p) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.leaky += change
	}
}

func (l *Launcher) rememberSpared(processes []proc.Process) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spared = append(slices.DeleteFunc(l.spared, func(id proc.ID) bool { return !id.Alive() }), proc.IDs(processes)...)
}

// unclaimedOrphans finds the helpers of a dead watchdog that bear no marker and
// were never seen. They have come to us, if we are a subreaper, and are claimed
// only if no living server or spared helper could have left them.
func (l *Launcher) unclaimedOrphans(p config.Plugin, plugin proc.ID) []proc.ID {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p.Name != builtin.StdioWatchdog || plugin.PID == 0 || l.leaky > 0 || slices.ContainsFunc(l.spared, proc.ID.Alive) {
		return nil
	}
	return proc.IDs(slices.DeleteFunc(proc.Adopted(), func(orphan proc.Process) bool {
		return orphan.Start < plugin.Start || proc.Marker(orphan.PID) != ""
	}))
}
