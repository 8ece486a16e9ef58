package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/lookup"
)

// Remove takes a server out of the configuration and out of every client, with the
// secrets that were stored for it alone.
func (m Manager) Remove(ctx context.Context, name string) error {
	s, err := m.open(ctx)
	if err != nil {
		return err
	}
	defer s.unlock()
	server, err := lookup.Server(s.cfg.Servers, name)
	if errors.Is(err, host.ErrUnknownServer) {
		return fmt.Errorf("%s has no server %q; `mcpherd sync` takes out the entries of one that is gone", s.ConfigPath, name)
	} else if err != nil {
		return err
	}
	// The server's workspaces are needed to find the files.
	members := s.members()
	for _, client := range dialect.Clients() {
		if _, err := s.filesOf(ctx, client); err != nil && slices.Contains(members, client) {
			return fmt.Errorf("%w; nothing was changed", err)
		}
	}
	if err := s.setConfig(s.text.Remove(server.Label)); err != nil {
		return err
	}
	for _, f := range s.files {
		if err := s.removeLinks(f, server); err != nil {
			return fmt.Errorf("%s: %w; nothing was changed", f.Path, err)
		}
	}
	s.blocks = append(s.blocks, Change{File: s.ConfigPath, Name: server.Label, Removed: []string{fmt.Sprintf("server %q { … }", server.Label)}})
	s.oldSecrets = slices.DeleteFunc(slices.Clone(s.book.provenanceOf(server).Secrets), func(name string) bool {
		return s.secrets.Version(name) == "" || len(s.usersOf(name)) > 0
	})
	delete(s.book.Servers, server.Label)
	for _, profile := range s.cfg.Profiles {
		if slices.Contains(profile.Servers, nameOf(server)) {
			s.noteOn(s.ConfigPath, profile.Name, "this profile still names %q", nameOf(server))
		}
	}

	if err := s.commit(ctx, dismantling); err != nil || s.DryRun {
		return err
	}
	for _, name := range s.oldSecrets {
		s.sayf("Removed the secret %s.", name)
	}
	s.sayf("Removed %s from %s.", server.Label, s.ConfigPath)
	return nil
}

// removeLinks leaves those that still lead to another server of the same name.
func (s *session) removeLinks(f *file, gone config.Server) error {
	stranded := func(name, workspace string) bool {
		return leadsTo(name, workspace, gone) && !slices.ContainsFunc(s.cfg.Servers, func(other config.Server) bool { return leadsTo(name, workspace, other) })
	}
	for _, w := range slices.Clone(f.record.Withdrawn) {
		if stranded(w.Server, w.Workspace) {
			f.record.Forget(w)
			f.touched = true
		}
	}
	for _, link := range s.links(f.entries()) {
		if !stranded(link.Server, link.Workspace) {
			continue
		}
		if f.isTeams() && !f.record.IsAdded(link.Path) {
			s.noteOn(f.Path, link.Name, "left as it is, since git tracks the file")
			continue
		}
		f.lossy = f.lossy || !f.record.IsAdded(link.Path)
		d, err := f.record.Remove(f.doc, link)
		if err != nil {
			return err
		}
		f.change(f.record.Prune(d), Change{Name: link.Name, Removed: commandLine(link.Words())})
	}
	return nil
}
