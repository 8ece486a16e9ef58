package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/secrets"
)

// Uninstall puts back the entries that install changed, and takes out those that
// mcpherd added. The servers stay in the configuration.
func (m Manager) Uninstall(ctx context.Context, choice Selection) error {
	s, err := m.lock(ctx)
	if err != nil {
		return err
	}
	defer s.unlock()
	_ = s.loadConfig() // It serves only to name filters, and may be why the user is leaving.
	s.verb = "Restored"

	clients, idle := []dialect.Client{choice.Client}, true
	if choice.Client == "" {
		clients = dialect.Clients()
	}
	for _, client := range clients {
		sources, err := s.recorded(client, choice.Files)
		for _, source := range sources {
			err = errors.Join(err, s.restoreFile(ctx, source, choice))
		}
		s.failIf(err)
		idle = idle && err == nil
		if err == nil && len(choice.Files) == 0 {
			for _, p := range s.book.Pages {
				p.uninstall(client, len(sources) > 0)
			}
		}
	}
	if idle && !slices.ContainsFunc(s.files, (*file).isChanged) {
		s.sayf("There is nothing to undo for %s.", cmp.Or(string(choice.Client), "any client"))
	}
	return s.commit(ctx, dismantling)
}

func (s *session) recorded(client dialect.Client, files []string) ([]dialect.Source, error) {
	var err error
	if len(files) == 0 {
		files, err = s.store.Files(client)
	}
	return s.named(client, files), err
}

// restoreFile changes nothing if it fails.
func (s *session) restoreFile(ctx context.Context, source dialect.Source, choice Selection) error {
	if !exists(source.Path) {
		// Its record stays, as it may be on another branch. One with nothing of the user's
		// is not missed: mcpherd has often deleted it itself.
		if record, err := s.store.Load(ctx, source.Client, source.Path); err != nil || record.AwaitsUndo() || len(choice.Files) > 0 {
			s.sayf("%s is gone.", source.Path)
		}
		return nil
	}
	f, err := s.openFile(ctx, source)
	if err != nil {
		return err
	}
	values, err := s.storedValues(ctx, f.record)
	if err == nil {
		err = s.restoreEntries(f, values)
	}
	if err == nil && f.isChanged() && f.record.Team && !choice.Project {
		err = errTracked(f.Path)
	}
	if err == nil && f.isChanged() {
		err = f.doc.CheckWritable()
	}
	if err != nil {
		s.files = slices.DeleteFunc(s.files, func(other *file) bool { return other == f })
	}
	return err
}

// storedValues returns what the record's secrets are now, as they may have been renewed.
func (s *session) storedValues(ctx context.Context, record *install.Record) (map[string]string, error) {
	values := map[string]string{}
	for _, entry := range record.Entries {
		for _, stored := range entry.Stored {
			if value, err := s.secrets.Get(ctx, stored.Secret); err == nil {
				values[stored.Secret] = value
			} else if !entry.Undone && !errors.Is(err, secrets.ErrNotSet) {
				return nil, err
			}
		}
	}
	return values, nil
}

func (s *session) restoreEntries(f *file, values map[string]string) error {
	for _, w := range slices.Backward(slices.Clone(f.record.Withdrawn)) {
		d, err := f.record.Reinstate(f.doc, w)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		f.doc, f.touched = d, true
	}
	for _, e := range slices.Backward(f.entries()) {
		if link, ok := install.AsLink(e); ok && f.record.IsAdded(link.Path) {
			d, _, err := f.doc.Delete(link.Path)
			if err != nil {
				return fmt.Errorf("%s: %w", f.Path, err)
			}
			f.change(d, Change{Name: link.Name, Removed: commandLine(link.Words())})
		}
	}
	f.doc = f.record.Prune(f.doc)
	entries := f.entries()
	for i := range slices.Backward(f.record.Entries) {
		s.restoreEntry(f, &f.record.Entries[i], values, entries)
	}
	s.noteRemainingLinks(f)
	return nil
}

// noteRemainingLinks names those that the user wrote or renamed, which would fail
// once mcpherd is deleted.
func (s *session) noteRemainingLinks(f *file) {
	for _, e := range f.entries() {
		noted := slices.ContainsFunc(f.record.Entries, func(i install.Installed) bool { return !i.Undone && slices.Equal(i.Path, e.Path) })
		if _, ok := install.AsLink(e); ok && !noted {
			s.noteOn(f.Path, e.Name, "it still goes through mcpherd, which did not write it under that name")
		}
	}
}

func (s *session) restoreEntry(f *file, entry *install.Installed, values map[string]string, entries []*dialect.Entry) {
	path, _ := entry.Find(f.doc)
	switch d, err := entry.Undo(f.doc, values); {
	case err == nil:
		entry.Undone, f.lossy = true, true
		var link install.Link // It stays zero for an entry that uses run.
		if i := slices.IndexFunc(entries, func(e *dialect.Entry) bool { return slices.Equal(e.Path, path) }); i >= 0 {
			link, _ = install.AsLink(entries[i])
		}
		removed, added := entry.DescribeUndo(link)
		if withdrawn := !f.saved.Root.Get(path...).Given(); withdrawn {
			removed, link.Profile = nil, s.book.Clients[f.Client]
		}
		f.change(d, Change{Name: path[len(path)-1], Removed: removed, Added: added})
		if link.Entry != nil && s.isOurs(link) {
			s.noteLostFilters(link)
		}
	case errors.Is(err, install.ErrGone):
		// One whose secrets were stored keeps its record encrypted.
		entry.Undone, f.touched = entry.Undone || len(entry.Stored) == 0, true
	case errors.Is(err, install.ErrEdited):
		s.noteOn(f.Path, entry.Name(), "left as it is: %v; it was %s", err, entry.Removed[0])
	default:
		s.Report.Fail(errors.New(about(f.Path, entry.Name(), "left as it is: %v; it was %s", err, entry.Removed[0])))
	}
}

// noteLostFilters warns that a client is about to see more tools.
func (s *session) noteLostFilters(link install.Link) {
	var filters []string
	for _, server := range s.cfg.Servers {
		if !leadsTo(link.Server, link.Workspace, server) {
			continue
		}
		if server.Tools.Include != nil {
			filters = append(filters, fmt.Sprintf("include = %q", server.Tools.Include))
		}
		if len(server.Tools.Exclude) > 0 {
			filters = append(filters, fmt.Sprintf("exclude = %q", server.Tools.Exclude))
		}
	}
	if link.Profile != "" {
		filters = append(filters, fmt.Sprintf("the profile %q", link.Profile))
	}
	if len(filters) > 0 {
		s.noteOn(link.File, link.Name, "these filters on its tools stop applying: %s", strings.Join(filters, "; "))
	}
}
