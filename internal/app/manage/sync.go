package manage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/base/glob"
)

// Sync gives clients the entries that they lack, and takes out those that lead nowhere.
func (m Manager) Sync(ctx context.Context) error {
	s, err := m.open(ctx)
	if err != nil {
		return err
	}
	defer s.unlock()
	if !exists(s.ConfigPath) {
		return fmt.Errorf("there is no %s to bring the clients in step with", s.ConfigPath)
	}
	s.checkClientNames()
	members := s.members()
	if err := s.findBinary(); err != nil && len(members) > 0 {
		return err
	}
	for _, client := range members {
		if s.book.hasLeft(client) && s.isNamed(client) {
			s.notef("%s was uninstalled, so it gets no entries; see mcpherd install", client)
		}
		if err := s.reconcile(ctx, client); err != nil {
			return err
		}
	}
	sound := s.checkProfiles()
	s.forgetServers()
	switch {
	case len(members) == 0:
		s.sayf("No client is installed; see mcpherd install.")
	case sound && !slices.ContainsFunc(s.files, (*file).isChanged):
		s.sayf("Every client is in step with %s.", s.ConfigPath)
	}
	return s.commit(ctx, building)
}

func (s *session) checkClientNames() {
	for _, server := range s.cfg.Servers {
		for _, name := range server.Clients {
			if !slices.ContainsFunc(dialect.Clients(), func(client dialect.Client) bool { return glob.Match(name, string(client)) }) {
				s.Report.Fail(errors.New(about(s.ConfigPath, server.Label, "%q in its clients is not one that mcpherd knows", name)))
			}
		}
	}
}

// checkProfiles reports links whose profile is gone. Taking it off them would give
// their clients more tools, which is for the user to decide.
func (s *session) checkProfiles() (sound bool) {
	sound = true
	for _, f := range s.files {
		reported := map[string]bool{}
		for _, link := range s.links(f.entries()) {
			if _, known := s.cfg.Profile(link.Profile); !known && !reported[link.Profile] {
				sound, reported[link.Profile] = false, true
				s.Report.Fail(fmt.Errorf("%s has no profile %q, so the entries in %s that name it get no tools; declare it, or lift it with `mcpherd install %s --profile=`",
					s.ConfigPath, link.Profile, f.Path, f.Client))
			}
		}
	}
	return sound
}

// forgetServers drops the provenance of blocks that are gone, unless an entry awaits them.
func (s *session) forgetServers() {
	maps.DeleteFunc(s.book.Servers, func(key string, _ *provenance) bool {
		return !slices.ContainsFunc(s.cfg.Servers, func(server config.Server) bool { return server.Label == key || server.Name == key }) &&
			!slices.ContainsFunc(s.files, func(f *file) bool {
				return slices.ContainsFunc(f.record.Withdrawn, func(w install.Withdrawn) bool { return w.Server == key })
			})
	})
}

// reconcile brings one client in step with the configuration.
func (s *session) reconcile(ctx context.Context, client dialect.Client) error {
	files, err := s.filesOf(ctx, client)
	if err != nil {
		return err
	}
	for _, f := range files {
		if len(s.links(f.entries()))+len(f.record.Withdrawn) > 0 && !f.isTeams() {
			if err := errors.Join(s.reinstate(f), s.mendLinks(f)); err != nil {
				return err
			}
		}
	}
	return s.supply(ctx, client, s.cfg.Servers...)
}

func (s *session) reinstate(f *file) error {
	for _, w := range slices.Backward(slices.Clone(f.record.Withdrawn)) {
		if s.objection(f.Client, w.Server, w.Workspace, f.record.IsAdded(w.Change.Path)) != "" {
			continue
		}
		d, err := f.record.Reinstate(f.doc, w)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		if f.touched = true; d != f.doc {
			f.change(d, Change{Name: w.Change.Before.Key, Added: []string{"the entry as it was"}, Why: "its server is back"})
		}
	}
	return nil
}

func (s *session) mendLinks(f *file) error {
	for _, link := range s.links(f.entries()) {
		var err error
		if why := s.objection(f.Client, link.Server, link.Workspace, f.record.IsAdded(link.Path)); why != "" && link.Server != "" {
			err = s.withdraw(f, link, why)
		} else {
			err = s.mendCommandLine(f, link)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return nil
}

// withdraw keeps an entry that has anything of the user's, in case its server returns.
func (s *session) withdraw(f *file, link install.Link, why string) error {
	takeOut := f.record.Withdraw
	if f.record.IsAdded(link.Path) && link.Node.Equal(f.Client.NewEntry(link.Words(), s.planner.OwnVariables(), link.PassEnv)) {
		takeOut = f.record.Remove
	}
	d, err := takeOut(f.doc, link)
	if err == nil {
		f.change(f.record.Prune(d), Change{Name: link.Name, Removed: commandLine(link.Words()), Why: why})
	}
	return err
}

// mendCommandLine never takes a profile away: the user may have put it there.
func (s *session) mendCommandLine(f *file, link install.Link) error {
	words, why := link.Words(), ""
	if command := link.Command; command.IsLiteral() && filepath.IsAbs(command.Written) && !exists(command.Written) {
		words[0], why = s.planner.Binary, "mcpherd is no longer at "+command.Written
	}
	if profile := s.book.Clients[f.Client]; profile != "" && profile != link.Profile {
		words, why = install.WithProfile(words, profile), fmt.Sprintf("its client has the profile %q", profile)
	}
	return f.relink(link, words, why)
}

func (f *file) relink(link install.Link, words []string, why string) error {
	if slices.Equal(words, link.Words()) {
		return nil
	}
	d, err := f.record.Relink(f.doc, link, words)
	if err == nil {
		f.change(d, Change{Name: link.Name, Removed: commandLine(link.Words()), Added: commandLine(words), Why: why})
	}
	return err
}

func commandLine(words []string) []string { return []string{strings.Join(words, " ")} }
