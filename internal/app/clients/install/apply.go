package install

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

// An Installed is what was done to one entry.
type Installed struct {
	// Path leads to the entry.
	Path []string `json:"path"`
	// Launch changed its command line, and Rest then changed its other keys.
	Launch []document.Change `json:"launch"`
	Rest   []document.Change `json:"rest"`
	Moves  []Move            `json:"moves"`
	// Later are the changes since, such as a profile, and Stored the variables that
	// have gone to the store of secrets.
	Later  []document.Change    `json:"later,omitempty"`
	Stored []serverblock.Stored `json:"stored,omitempty"`
	// Undone is set by uninstall. The note is kept, since a running client may write
	// its own copy of the file back.
	Undone bool `json:"undone,omitempty"`
	// Removed and Added describe the change, without secrets.
	Removed []string `json:"removed"`
	Added   []string `json:"added"`
}

// A Move is a value that became a variable. Its paths start from the entry.
type Move struct {
	From []string `json:"from"`
	To   []string `json:"to"`
	// Value is how it was written then.
	Value string `json:"value"`
}

// Name returns the entry's name.
func (i Installed) Name() string { return i.Path[len(i.Path)-1] }

// An editor makes a row of changes to one entry, up to the first that fails.
type editor struct {
	doc     *document.Document
	entry   []string
	changes []document.Change
	err     error
}

func (ed *editor) get(path ...string) *document.Node {
	return ed.doc.Root.Get(ed.entry...).Get(path...)
}

func (ed *editor) set(path []string, value *document.Node) {
	if ed.err != nil || ed.get(path...).Equal(value) {
		return
	}
	changed, change, err := ed.doc.Set(slices.Concat(ed.entry, path), value)
	ed.err = err
	if err == nil {
		ed.doc, ed.changes = changed, append(ed.changes, change)
	}
}

func (ed *editor) setCommandLine(keys dialect.Keys, words []string) {
	if keys.Args == nil {
		ed.set(keys.Command, document.NewList(words...))
	} else {
		ed.set(keys.Command, document.NewString(words[0]))
		ed.set(keys.Args, document.NewList(words[1:]...))
	}
}

// Apply returns a version of the entry's file in which it starts mcpherd.
func (plan *Plan) Apply(d *document.Document) (*document.Document, Installed, error) {
	e := plan.Entry
	if !d.Root.Get(e.Path...).Equal(e.Node) {
		return nil, Installed{}, errors.New("another program has changed it meanwhile")
	}
	ed := &editor{doc: d, entry: e.Path}
	ed.setCommandLine(e.Keys, plan.words)
	done := Installed{Path: e.Path, Launch: ed.changes}
	ed.changes = nil

	if len(plan.added) > 0 && !ed.get(e.Keys.Env...).Is(document.Map) {
		ed.set(e.Keys.Env, document.NewMap())
	}
	for _, v := range plan.added {
		path := append(slices.Clone(e.Keys.Env), v.name)
		ed.set(path, document.NewString(v.value.Written))
		if v.value.Path != nil {
			done.Moves = append(done.Moves, Move{From: v.value.Path, To: path, Value: v.value.Written})
		}
	}
	if len(plan.forwarded) > 0 {
		ed.set([]string{"env_vars"}, document.NewList(plan.forwarded...))
	}
	if e.IsRemote() {
		makeLocal(ed, e)
	}
	done.Rest = ed.changes
	plan.describe(&done)
	return ed.doc, done, ed.err
}

func makeLocal(ed *editor, e *dialect.Entry) {
	for _, key := range e.Keys.Remote {
		ed.set([]string{key}, nil)
	}
	switch kind := []string{e.Keys.Kind}; {
	case e.Keys.Kind == "":
	case e.Client == dialect.OpenCode:
		ed.set(kind, document.NewString("local"))
	case e.Client == dialect.Hermes:
		ed.set(kind, nil)
	default:
		ed.set(kind, document.NewString("stdio"))
	}
}

func (plan *Plan) describe(done *Installed) {
	e := plan.Entry
	before, after := redact.Hide(e.Words()), plan.words
	if e.IsRemote() {
		before = []string{redact.HideURL(e.URL.Written)}
	} else if plan.Server.Name == "" {
		after = slices.Concat(after[:len(after)-len(before)], before)
	}
	done.Removed, done.Added = []string{strings.Join(before, " ")}, []string{strings.Join(after, " ")}
	for _, change := range done.Rest {
		line := strings.Join(change.Path[len(e.Path):], ".") + " = " + redact.Mask
		if change.Before.Given() {
			done.Removed = append(done.Removed, line)
		}
		if change.After.Is(document.String, document.List) {
			done.Added = append(done.Added, line)
		}
	}
}
