package supervise

import (
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

// Usage describes the instance to a budget, but for its memory and scope. It reports
// false of one that has no process, or whose process is about to go.
func (i *Instance) Usage() (shared.ServerUsage, bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	usage := shared.ServerUsage{Server: i.Name, Stoppable: i.stoppable(), LastUsed: time.Now()}
	if i.state == Ready && i.run.inFlight == 0 {
		usage.LastUsed = i.run.lastUsed
	}
	return usage, i.state == Starting || i.state == Ready || i.state == Draining && i.run.inFlight > 0
}

// StopIfIdle brings the idle stop forward, unless the server has been used since then.
func (i *Instance) StopIfIdle(since time.Time, reason string) (stopped bool) {
	i.update(func() {
		if stopped = i.stoppable() && !i.run.lastUsed.After(since); stopped {
			i.run.unneeded = true
			i.drain(i.run, shared.Decision{Reason: reason})
		}
	})
	return stopped
}

func (i *Instance) stoppable() bool {
	return i.state == Ready && i.idle(i.run) && i.settings.Limits.IdleTimeout > 0
}
