package install

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
)

var (
	// ErrGone reports an entry that the user has removed, or put back by hand.
	ErrGone = errors.New("it has been removed or put back since")
	// ErrEdited reports an entry whose command line is the user's own again.
	ErrEdited = errors.New("its command line has been edited since")
)

// Undo returns a version of the file in which the entry is as it was, but for
// what the user has changed in it since. secrets has the values that its stored
// variables have now.
func (i Installed) Undo(d *document.Document, secrets map[string]string) (*document.Document, error) {
	entry, err := i.Find(d)
	if err != nil {
		return nil, err
	}
	ed := &editor{doc: d, entry: entry}
	i.undoLater(ed, secrets)
	installed := ed.get()
	for _, change := range slices.Backward(slices.Concat(i.Launch, i.Rest)) {
		path := change.Path[len(i.Path):]
		moved := slices.ContainsFunc(i.Moves, func(m Move) bool { return slices.Equal(m.To, path) })
		if now := ed.get(path...); !now.Equal(change.After) && (!moved || now == nil) {
			continue
		}
		change.Path = slices.Concat(entry, path)
		if ed.doc, err = ed.doc.Revert(change); err != nil {
			return nil, err
		}
	}
	// A token that was renewed in its variable goes back to where it came from.
	for _, move := range i.Moves {
		if now := installed.Get(move.To...); now.Given() && now.Text != move.Value {
			ed.set(move.From, now)
		}
	}
	return ed.doc, ed.err
}

// DescribeUndo returns the lines, without secrets, that [Installed.Undo] takes from the
// entry and gives it. link is the entry as it is now, or zero if that is not one.
func (i Installed) DescribeUndo(link Link) (removed, added []string) {
	removed, added = slices.Clone(i.Added), slices.Clone(i.Removed)
	if link.Entry != nil && len(removed) > 0 {
		removed[0] = strings.Join(link.Words(), " ")
	}
	for _, stored := range i.Stored {
		line := stored.Variable + " = " + redact.Mask
		removed = slices.DeleteFunc(removed, func(other string) bool { return strings.HasSuffix(other, "."+line) })
		added = append(added, fmt.Sprintf("%s, which was secret(%q)", line, stored.Secret))
	}
	return removed, added
}

func (i Installed) undoLater(ed *editor, secrets map[string]string) {
	for _, change := range slices.Backward(i.Later) {
		path := change.Path[len(i.Path):]
		if ed.err != nil || !ed.get(path...).Equal(change.After) {
			continue
		}
		change.Path = slices.Concat(ed.entry, path)
		undo := ed.doc.Revert
		if change.After == nil {
			undo = ed.doc.Restore
		}
		undone, err := undo(change)
		ed.doc, ed.err = cmp.Or(undone, ed.doc), err
		for _, stored := range i.Stored {
			if value, ok := secrets[stored.Secret]; ok && change.After == nil && stored.Variable == path[len(path)-1] {
				ed.set(path, document.NewString(stored.Prefix+value))
			}
		}
	}
}

// Find returns the entry's path, which differs if the user has renamed it.
func (i Installed) Find(d *document.Document) ([]string, error) {
	// A stale copy of the file may have any of the command lines that we gave it.
	has := func(entry *document.Node, fits func(*document.Node, document.Change) bool) bool {
		return !slices.ContainsFunc(i.Launch, func(c document.Change) bool { return !fits(entry.Get(c.Path[len(i.Path):]...), c) })
	}
	before := func(n *document.Node, c document.Change) bool { return n.Equal(c.Before) }
	after := func(n *document.Node, c document.Change) bool {
		return n.Equal(c.After) || slices.ContainsFunc(i.Later, func(later document.Change) bool { return slices.Equal(later.Path, c.Path) && n.Equal(later.After) })
	}

	table := i.Path[:len(i.Path)-1]
	switch entry := d.Root.Get(i.Path...); {
	case has(entry, after):
		return i.Path, nil
	case entry.Given() && has(entry, before):
		return nil, ErrGone
	case i.Undone:
		return nil, ErrGone
	case entry.Given():
		return nil, ErrEdited
	}
	for _, other := range d.Root.Get(table...).Members() {
		if has(other, after) {
			return append(slices.Clone(table), other.Key), nil
		}
	}
	return nil, ErrGone
}
