package install

import (
	"errors"
	"slices"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

var (
	// ErrGone reports an entry that the user has removed, or put back by hand.
	ErrGone = errors.New("it has been removed or put back since")
	// ErrEdited reports an entry whose command line is the user's own again.
	ErrEdited = errors.New("its command line has been edited since")
)

// Undo returns a version of the file in which the entry is as it was, but for
// what the user has changed in it since.
func (i Installed) Undo(d *document.Document) (*document.Document, error) {
	entry, err := i.find(d)
	if err != nil {
		return nil, err
	}
	ed := &editor{doc: d, entry: entry}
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

// find returns the entry's path, which differs if the user has renamed it.
func (i Installed) find(d *document.Document) ([]string, error) {
	has := func(entry *document.Node, value func(document.Change) *document.Node) bool {
		return !slices.ContainsFunc(i.Launch, func(c document.Change) bool { return !entry.Get(c.Path[len(i.Path):]...).Equal(value(c)) })
	}
	before := func(c document.Change) *document.Node { return c.Before }
	after := func(c document.Change) *document.Node { return c.After }

	table := i.Path[:len(i.Path)-1]
	switch entry := d.Root.Get(i.Path...); {
	case has(entry, after):
		return i.Path, nil
	case entry.Given() && has(entry, before):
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
