package secret

import (
	"context"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/tripwire"
)

// lookInterval is how soon a new process group, as timeout(1) makes, gets a tripwire.
const lookInterval = 100 * time.Millisecond

// contain waits for a command or for ctx, and then ends the command's session. If we
// are killed first, tripwires do. An agent that is meant to stay, as GnuPG's is, has
// left the session.
func contain(ctx context.Context, command *proc.Child) {
	wires := tripwire.Set{Share: func(tripwire.Wire) {}} // We are their only holder.
	defer wires.Close(false)
	for running := true; running && ctx.Err() == nil; running = !command.ExitedWithin(lookInterval) {
		if tripwire.Supported {
			members := slices.DeleteFunc(proc.Descendants(command.ID), func(p proc.Process) bool { return p.Session != command.PID })
			_ = wires.CoverGroups(members) // The next look tries again.
		}
	}
	// What outlasts KILL is no reason to keep the server from its secret.
	_ = proc.Sweep{Tree: proc.Tree{Leader: command.ID}, Group: command, KillGroups: wires.TripGroups}.Run()
}
