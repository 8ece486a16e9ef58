package install

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

// A Link is an entry that runs "mcpherd connect", whoever wrote it.
type Link struct {
	*dialect.Entry
	// Server is empty for one that gets all servers, and Config for the default file.
	Server, Config, Workspace, Profile string
}

// AsLink reads an entry's command line.
func AsLink(e *dialect.Entry) (link Link, ok bool) {
	if e.Err != nil || !e.UsesHerd() {
		return link, false
	}
	var flags cmdline.Flags
	var operands []string
	for args := e.Words()[1:]; len(args) > 0; {
		read, rest := cmdline.Valued("--config --workspace --profile --log-level --log-format").Split(args)
		first := min(len(rest), 1)
		flags, operands, args = append(flags, read...), append(operands, rest[:first]...), rest[first:]
	}
	if len(operands) == 0 || operands[0] != "connect" {
		return link, false
	}
	last := func(values []string) string { return strings.Join(values[max(len(values)-1, 0):], "") }
	link = Link{
		Entry: e, Server: last(operands[1:]),
		Config: last(flags.Values("--config")), Workspace: last(flags.Values("--workspace")), Profile: last(flags.Values("--profile")),
	}
	for _, v := range e.Env {
		if v.Name == "MCPHERD_CONFIG" && link.Config == "" {
			link.Config = v.Value.Written
		}
	}
	return link, true
}

// WithProfile returns a link's command line with another profile, or with none.
func WithProfile(words []string, profile string) []string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.HasPrefix(word, "--profile=") })
	if i := slices.Index(words, "--profile"); i >= 0 {
		words = slices.Delete(words, i, min(i+2, len(words)))
	}
	if profile == "" {
		return words
	}
	at := slices.Index(words, "connect") + 1
	if at+1 < len(words) && words[at] == "--config" {
		at += 2 // That is how a binary of another name is known.
	}
	return slices.Insert(words, at, "--profile", profile)
}

// Relink gives a link another command line.
func (r *Record) Relink(d *document.Document, link Link, words []string) (*document.Document, error) {
	ed := &editor{doc: d, entry: link.Path}
	ed.setCommandLine(link.Keys, words)
	if installed := r.Installed(d, link); installed != nil && ed.err == nil {
		installed.note(link, ed.changes...)
	}
	return ed.doc, ed.err
}

// Installed returns the note of a link that install made from the user's own entry.
func (r *Record) Installed(d *document.Document, link Link) *Installed {
	for i := range r.Entries {
		if path, err := r.Entries[i].Find(d); err == nil && slices.Equal(path, link.Path) {
			return &r.Entries[i]
		}
	}
	return nil
}

// note adds to Later, under the name that the entry had at first.
func (i *Installed) note(link Link, changes ...document.Change) {
	for _, change := range changes {
		change.Path = slices.Concat(i.Path, change.Path[len(link.Path):])
		i.Later = append(i.Later, change)
	}
}

// DropVariable takes a variable out of the entry, until uninstall.
func (i *Installed) DropVariable(d *document.Document, link Link, variable string) (*document.Document, error) {
	changed, change, err := d.Delete(slices.Concat(link.Path, link.Keys.Env, []string{variable}))
	if err == nil {
		i.note(link, change)
	}
	return changed, err
}
