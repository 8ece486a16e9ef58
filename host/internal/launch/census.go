package launch

import (
	"errors"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// earlyLookPause is the time between looks at a server that is not yet ready, and
// so is not yet measured.
const earlyLookPause = 500 * time.Millisecond

// beginTracking takes the first census, before the server gets any work. It
// believes the plugin only about processes in its own session, or below it: a
// mistaken pid must not cost a stranger's life.
func (p *Process) beginTracking(reported []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entry == nil {
		return
	}
	below := proc.IDs(proc.Descendants(p.entry.Plugin))
	for _, pid := range slices.Backward(reported) {
		if started, ok := proc.Lookup(pid); ok && (started.Session == p.client.PID() || slices.Contains(below, started.ID)) {
			p.entry.Main, p.entry.Seen, p.unsaved = started.ID, append(p.entry.Seen, started.ID), true
		}
	}
	p.tripwires = p.client.Tripwires()
	p.look()
	p.earlyLook = time.AfterFunc(earlyLookPause, p.lookEarly)
}

func (p *Process) lookEarly() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.earlyLook != nil {
		p.look()
		p.earlyLook.Reset(earlyLookPause)
	}
}

func (p *Process) endEarlyLooks() {
	if p.earlyLook != nil {
		p.earlyLook.Stop()
		p.earlyLook = nil
	}
}

// Census lists the plugin and all that is known to belong to it. It also arms
// tripwires for them and notes them in the ledger, since a process that detaches
// is hard to find later.
func (p *Process) Census() []proc.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	members, spared := p.look()
	return append(members, spared...)
}

// Measure takes a census and returns the tree's memory. Up to exactAbove, or if
// that is 0, the figure is a quick one that may be too high.
func (p *Process) Measure(exactAbove uint64) uint64 {
	p.mu.Lock()
	p.endEarlyLooks()
	members, spared := p.look()
	p.mu.Unlock()
	resident := proc.ResidentMemory(members) + proc.ResidentMemory(spared)
	if exactAbove == 0 || resident <= exactAbove {
		return resident
	}
	return proc.Memory(members) // No restart would free what a spared helper holds.
}

// look is a census, under the lock. What fails in one is tried again in the next.
func (p *Process) look() (members, spared []proc.Process) {
	if p.entry == nil || p.entry.Plugin.PID == 0 {
		return nil, nil
	}
	tree, err := p.entry.Tree()
	if err != nil {
		p.complain(err)
		return nil, nil
	}
	tree.AdoptedOnly, tree.Enclosed = true, keepsItsOrphans(p.spec.Plugin)
	members, spared, err = tree.Find()
	// Armed first, so that what the ledger names is covered.
	armErr := p.arm(members, len(tree.Spare) > 0, err == nil)
	p.complain(errors.Join(err, armErr, p.record(slices.Concat(members, spared), err == nil)))
	return members, spared
}

func (p *Process) arm(members []proc.Process, spares, complete bool) error {
	below := slices.DeleteFunc(slices.Clone(members), func(m proc.Process) bool { return m.ID == p.entry.Plugin })
	switch {
	case p.tripwires == nil:
	case !spares:
		return p.tripwires.CoverGroups(below)
	case complete:
		return p.tripwires.CoverEach(below)
	}
	return nil
}

// record notes new processes in the ledger. Only a complete look strikes any out.
func (p *Process) record(found []proc.Process, complete bool) error {
	ids := proc.IDs(found)
	fresh := slices.DeleteFunc(slices.Clone(ids), func(id proc.ID) bool { return id == p.entry.Plugin || slices.Contains(p.entry.Seen, id) })
	if len(fresh) > 0 {
		if !complete {
			ids = slices.Concat(fresh, p.entry.Seen)
		}
		p.entry.Seen, p.unsaved = ids, true
	}
	if err := p.entry.Restore(); err != nil || !p.unsaved {
		return err
	}
	err := p.entry.Save()
	p.unsaved = err != nil
	return err
}

func (p *Process) complain(err error) {
	if err != nil && !p.troubled {
		p.launcher.Logger.Warn("could not keep track of every process, and will try again", "server", p.spec.Label, "error", err)
	}
	p.troubled = err != nil
}
