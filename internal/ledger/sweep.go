package ledger

import "github.com/mcpherd/mcpherd/internal/proc"

// Tree describes all that the entry may have left running.
func (e *Entry) Tree() proc.Tree {
	return proc.Tree{Known: e.Seen, Leader: e.Plugin, Marker: e.Marker, Spare: readNotes(e.Dir).Spare, Unspared: e.Main}
}

// Sweep ends what is left of the start, once its plugin is gone.
func (e *Entry) Sweep(tree proc.Tree, report func(proc.Signal, []proc.Process)) error {
	return proc.Sweep{Tree: tree, Grace: e.StopGrace, Report: report}.Run()
}
