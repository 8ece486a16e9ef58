package manage

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

// A file is a client's file as it was read, and as it is to be.
type file struct {
	dialect.Source
	realPath   string
	existed    bool
	saved, doc *document.Document
	record     *install.Record
	changes    []Change
	// isTeams reports whether the file is a project's that git tracks. What is true of
	// this machine's configuration must not change it.
	isTeams func() bool
	// touched says that the record has changed, and lossy that something of the
	// user's has, which calls for a backup.
	touched, lossy bool
	// purged says that secrets have left it, so that no plain copy may stay.
	purged bool
	// spent is how much of it is to go, since mcpherd made it and no longer needs it.
	spent install.Made
}

// openFile returns the session's one version of a file, which need not exist.
func (s *session) openFile(ctx context.Context, source dialect.Source) (*file, error) {
	path := locate.RealPath(source.Path)
	if i := slices.IndexFunc(s.files, func(f *file) bool { return f.Client == source.Client && f.realPath == path }); i >= 0 {
		return s.files[i], nil
	}
	d, err := source.Open()
	f := &file{Source: source, realPath: path, existed: !errors.Is(err, fs.ErrNotExist)}
	if !f.existed {
		d, err = document.Parse(textfile.File{Path: source.Path}, source.Client.Format())
	}
	var entries []*dialect.Entry
	if err == nil {
		entries, err = source.Entries(d)
	}
	if err == nil {
		f.record, err = s.store.Load(ctx, source.Client, source.Path)
	}
	if err == nil && slices.ContainsFunc(entries, (*dialect.Entry).UsesHerd) {
		err = s.store.Inherit(ctx, f.record, source.Path)
	}
	if err != nil {
		return nil, err
	}
	f.saved, f.doc = d, d
	f.isTeams = sync.OnceValue(func() bool { return f.Project != "" && f.existed && locate.Tracked(ctx, f.Path) })
	s.files = append(s.files, f)
	return f, nil
}

// sourcesOf returns the client's files that exist and may have links: its own, those
// that mcpherd has changed, and those of the servers' workspaces.
func (s *session) sourcesOf(client dialect.Client) ([]dialect.Source, error) {
	sources := s.machine.User(client)
	recorded, err := s.store.Files(client)
	for _, path := range recorded {
		if exists(path) {
			sources = append(sources, s.machine.Named(client, path))
		}
	}
	for _, server := range s.cfg.Servers {
		for _, workspace := range server.Workspaces {
			sources = append(sources, s.machine.Project(client, workspace)...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(sources, func(source dialect.Source) bool {
		path := locate.RealPath(source.Path)
		repeated := seen[path]
		seen[path] = true
		return repeated
	}), err
}

// filesOf opens those, and returns all of the client's that the session has.
func (s *session) filesOf(ctx context.Context, client dialect.Client) ([]*file, error) {
	sources, err := s.sourcesOf(client)
	for _, source := range sources {
		_, failure := s.openFile(ctx, source)
		err = errors.Join(err, failure)
	}
	return slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool { return f.Client != client }), err
}

func (f *file) entries() []*dialect.Entry {
	entries, _ := f.Entries(f.doc) // They were read when the file was opened.
	return entries
}

// links returns the entries that lead to this configuration's host.
func (s *session) links(entries []*dialect.Entry) (links []install.Link) {
	for _, e := range entries {
		if link, ok := install.AsLink(e); ok && s.isOurs(link) {
			links = append(links, link)
		}
	}
	return links
}

// change takes a new version.
func (f *file) change(d *document.Document, c Change) {
	c.File = f.Path
	f.doc, f.touched, f.changes = d, true, append(f.changes, c)
}

// noteEmptiness remembers what a first entry is about to bring into being.
func (f *file) noteEmptiness() {
	switch {
	case f.doc.Source() != "":
	case f.existed:
		f.record.Made = install.MadeContent
	case exists(filepath.Dir(f.Path)):
		f.record.Made = install.MadeFile
	default:
		f.record.Made = install.MadeFolder
	}
}

// settle notes a file in which nothing is left but what mcpherd began it with.
func (f *file) settle() {
	if f.isChanged() && (f.doc.Text() == "" || f.doc.Text() == "{}\n") {
		f.spent, f.record.Made = f.record.Made, ""
	}
}

func (f *file) isChanged() bool { return f.doc.Source() != f.saved.Source() }
