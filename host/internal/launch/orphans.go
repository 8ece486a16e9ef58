package launch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// keepsItsOrphans reports whether no descendant of the plugin can be orphaned
// past it, for as long as it lives.
func keepsItsOrphans(p config.Plugin) bool {
	return p.Command == "" && (p.Name == builtin.HTTP || p.Name == builtin.StdioWatchdog && proc.HasSubreapers)
}

// An orphanage decides about the helpers of a dead watchdog that bear no marker
// and were never seen. They come to the host, if that is a subreaper, with
// nothing to say whose they are, so they are claimed only by elimination.
type orphanage struct {
	mu      sync.Mutex
	running map[*ledger.Entry]config.Plugin
	// spared is set once a start with helpers to spare has ended. From then on,
	// any orphan may be one of those or their offspring.
	spared bool
}

func (o *orphanage) admit(entry *ledger.Entry, plugin config.Plugin) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.running == nil {
		o.running = map[*ledger.Entry]config.Plugin{}
	}
	o.running[entry] = plugin
}

func (o *orphanage) discharge(entry *ledger.Entry) {
	spares := entry.Spares()
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.running, entry)
	o.spared = o.spared || spares
}

// claim returns the orphans that the entry's dead plugin may have left, unless
// one of them could belong to a living server or be meant to stay.
func (o *orphanage) claim(entry *ledger.Entry) ([]proc.ID, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.spared || entry.Plugin.PID == 0 || o.running[entry].Name != builtin.StdioWatchdog {
		return nil, nil
	}
	// Listed before the check, so that no start can begin to spare in between.
	orphans, err := proc.Adopted()
	for other, plugin := range o.running {
		if !keepsItsOrphans(plugin) || other != entry && other.Spares() {
			return nil, nil
		}
	}
	orphans = slices.DeleteFunc(orphans, func(orphan proc.Process) bool {
		marker, markerErr := proc.Marker(orphan.PID)
		err = cmp.Or(err, markerErr)
		return orphan.Predates(entry.Plugin) || marker != "" || markerErr != nil
	})
	return proc.IDs(orphans), err
}
