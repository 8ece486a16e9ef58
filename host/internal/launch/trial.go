package launch

import "github.com/mcpherd/mcpherd/internal/process/trial"

// EndTrial is [trial.End] for this start.
func (p *Process) EndTrial(verdict trial.Verdict) bool {
	p.mu.Lock()
	entry := p.entry
	p.mu.Unlock()
	return entry != nil && trial.End(entry.Dir, verdict)
}
