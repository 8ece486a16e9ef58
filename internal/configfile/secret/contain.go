package secret

import (
	"context"
	"os/exec"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/tripwire"
)

const (
	// lookInterval is how soon a new process is noted, and a new group, as timeout(1)
	// makes, gets a tripwire.
	lookInterval = 100 * time.Millisecond
	ledgerKey    = "secret"
)

// contain runs a command until it or ctx ends, and then ends the command's session.
// If we are killed first, tripwires do, and the ledger has what they miss. An agent
// that is meant to stay, as GnuPG's is, has left the session.
func contain(ctx context.Context, cmd *exec.Cmd, stateDir, label string) (proc.Exit, error) {
	record := beginRecord(cmd, stateDir, label)
	command, err := proc.Start(cmd, proc.OwnSession)
	if err != nil {
		record.end(true)
		return proc.Exit{}, err
	}
	defer command.Reap()

	wires := tripwire.Set{Share: func(tripwire.Wire) {}} // We are their only holder.
	defer wires.Close(false)
	for running := true; running && ctx.Err() == nil; running = !command.ExitedWithin(lookInterval) {
		members := slices.DeleteFunc(proc.Descendants(command.ID), func(p proc.Process) bool { return p.Session != command.PID })
		if tripwire.Supported {
			_ = wires.CoverGroups(members) // The next look tries again.
		}
		record.note(command.ID, proc.IDs(members))
	}
	// What outlasts KILL is no reason to keep the server from its secret.
	err = proc.Sweep{Tree: proc.Tree{Leader: command.ID}, Group: command, KillGroups: wires.TripGroups}.Run()
	record.end(err == nil)
	if ctx.Err() != nil {
		return proc.Exit{}, nil
	}
	return command.Exit(), nil
}

// A record is a command's entry in the ledger. The zero value keeps nothing.
type record struct{ entry *ledger.Entry }

// beginRecord gives cmd the marker of a new entry.
func beginRecord(cmd *exec.Cmd, stateDir, label string) record {
	if stateDir == "" {
		return record{}
	}
	book, err := ledger.Open(stateDir)
	if err != nil {
		return record{}
	}
	entry, err := book.Begin(ledgerKey, label, 0)
	if err != nil {
		return record{} // The server's own entry will fail too, and say why.
	}
	cmd.Env = environ.Env(cmd.Env).With(proc.MarkerVariable, entry.Marker)
	return record{entry}
}

func (r record) note(leader proc.ID, members []proc.ID) {
	if e := r.entry; e != nil && (e.Plugin != leader || !slices.Equal(e.Seen, members)) {
		e.Plugin, e.Seen, e.SessionOnly = leader, members, true
		_ = e.Save() // The marker is there already.
	}
}

// end leaves to later sweeps what was not cleared.
func (r record) end(cleared bool) {
	switch {
	case r.entry == nil:
	case cleared:
		r.entry.End()
	default:
		r.entry.Abandon()
	}
}
