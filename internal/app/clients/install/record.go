package install

import (
	"slices"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

// recordVersion 1 had only Entries, without Later, Stored or Undone.
const recordVersion = 2

// A Record is what was done to one file, in order.
type Record struct {
	Version int            `json:"version"`
	Client  dialect.Client `json:"client"`
	// File had no links in it when the record was made, so that each file has one.
	File string `json:"file"`
	// Link is the path by which the client reads it, if that is another.
	Link string `json:"link,omitempty"`
	// Team is set if git tracked the file.
	Team bool `json:"team"`
	// Entries were the user's own.
	Entries []Installed `json:"entries"`
	// Added leads to the entries that mcpherd made, and Tables to the maps that it
	// made for them.
	Added  [][]string `json:"added,omitempty"`
	Tables [][]string `json:"tables,omitempty"`
	// Made says how much of the file itself is mcpherd's.
	Made      Made        `json:"made,omitempty"`
	Withdrawn []Withdrawn `json:"withdrawn,omitempty"`
}

// Made is what did not exist before a file's first entry.
type Made string

// Each includes the one before.
const (
	MadeContent Made = "content"
	MadeFile    Made = "file"
	MadeFolder  Made = "folder"
)

// A Withdrawn is a link that was taken out while its client cannot have the server.
type Withdrawn struct {
	Server    string          `json:"server"`
	Workspace string          `json:"workspace,omitempty"`
	Change    document.Change `json:"change"`
}

// Add notes an entry, in place of any earlier note of it.
func (r *Record) Add(entry Installed) {
	r.forget(entry.Path)
	r.Entries = append(r.Entries, entry)
}

func (r *Record) forget(path []string) {
	r.Entries = slices.DeleteFunc(r.Entries, func(old Installed) bool { return slices.Equal(old.Path, path) })
	r.Added = slices.DeleteFunc(r.Added, func(old []string) bool { return slices.Equal(old, path) })
	r.Withdrawn = slices.DeleteFunc(r.Withdrawn, func(old Withdrawn) bool { return slices.Equal(old.Change.Path, path) })
}

// Insert adds an entry that the client did not have.
func (r *Record) Insert(d *document.Document, path []string, entry *document.Node) (*document.Document, error) {
	changed, err := d.Insert(path, entry)
	if err != nil {
		return nil, err
	}
	for end := 1; end < len(path); end++ {
		if d.Root.Get(path[:end]...) == nil && !containsPath(r.Tables, path[:end]) {
			r.Tables = append(r.Tables, path[:end])
		}
	}
	r.forget(path)
	r.Added = append(r.Added, path)
	return changed, nil
}

// IsAdded reports whether mcpherd made the entry.
func (r *Record) IsAdded(path []string) bool { return containsPath(r.Added, path) }

func containsPath(paths [][]string, path []string) bool {
	return slices.ContainsFunc(paths, func(other []string) bool { return slices.Equal(other, path) })
}

// Withdraw takes a link out, and keeps it.
func (r *Record) Withdraw(d *document.Document, link Link) (*document.Document, error) {
	changed, change, err := d.Delete(link.Path)
	if err == nil {
		r.Withdrawn = slices.DeleteFunc(r.Withdrawn, func(old Withdrawn) bool { return slices.Equal(old.Change.Path, link.Path) })
		r.Withdrawn = append(r.Withdrawn, Withdrawn{Server: link.Server, Workspace: link.Workspace, Change: change})
	}
	return changed, err
}

// Reinstate puts a withdrawn link back, unless another entry has its place.
func (r *Record) Reinstate(d *document.Document, w Withdrawn) (changed *document.Document, err error) {
	if changed = d; !d.Root.Get(w.Change.Path...).Given() {
		changed, err = d.Restore(w.Change)
	}
	if err == nil {
		r.Withdrawn = slices.DeleteFunc(r.Withdrawn, func(old Withdrawn) bool { return slices.Equal(old.Change.Path, w.Change.Path) })
	}
	return changed, err
}

// Remove takes a link out for good. One that mcpherd made stays among Added, since a
// running client may write its own copy of the file back.
func (r *Record) Remove(d *document.Document, link Link) (*document.Document, error) {
	installed := r.Installed(d, link)
	changed, _, err := d.Delete(link.Path)
	if err == nil && installed != nil {
		r.forget(installed.Path)
	}
	return changed, err
}

// Forget drops a withdrawn link for good.
func (r *Record) Forget(w Withdrawn) { r.forget(w.Change.Path) }

// Prune takes out the maps that mcpherd made, once they are empty.
func (r *Record) Prune(d *document.Document) *document.Document {
	for i, table := range slices.Backward(r.Tables) {
		if len(d.Root.Get(table...).Members()) > 0 {
			continue
		}
		if pruned, _, err := d.Delete(table); err == nil {
			d, r.Tables = pruned, slices.Delete(r.Tables, i, i+1)
		}
	}
	return d
}

// AwaitsUndo reports whether an entry of the user's has yet to be put back.
func (r *Record) AwaitsUndo() bool {
	return len(r.Withdrawn) > 0 || slices.ContainsFunc(r.Entries, func(i Installed) bool { return !i.Undone })
}

// holdsSecrets reports whether the record has values that have left the client's file.
func (r *Record) holdsSecrets() bool {
	return slices.ContainsFunc(r.Entries, func(i Installed) bool { return len(i.Stored) > 0 && !i.Undone })
}

// HasDropped reports whether this value of a variable was once taken out of an entry.
func (r *Record) HasDropped(variable, value string) bool {
	return slices.ContainsFunc(r.Entries, func(i Installed) bool {
		return slices.ContainsFunc(i.Later, func(c document.Change) bool {
			return c.After == nil && c.Before.Key == variable && c.Before.Text == value
		})
	})
}

func (r *Record) isEmpty() bool {
	return len(r.Entries)+len(r.Added)+len(r.Tables)+len(r.Withdrawn) == 0
}

func (r *Record) isDamaged() bool {
	return slices.ContainsFunc(r.Entries, Installed.isDamaged) ||
		slices.ContainsFunc(slices.Concat(r.Added, r.Tables), func(path []string) bool { return len(path) == 0 }) ||
		slices.ContainsFunc(r.Withdrawn, func(w Withdrawn) bool { return len(w.Change.Path) == 0 || w.Change.Before == nil })
}

func (i Installed) isDamaged() bool {
	return len(i.Path) == 0 || len(i.Launch) == 0 || len(i.Removed) == 0 ||
		slices.ContainsFunc(slices.Concat(i.Launch, i.Rest, i.Later), func(c document.Change) bool { return len(c.Path) <= len(i.Path) }) ||
		slices.ContainsFunc(i.Later, func(c document.Change) bool { return c.Before == nil && c.After == nil }) ||
		slices.ContainsFunc(i.Moves, func(m Move) bool { return len(m.From) == 0 })
}
