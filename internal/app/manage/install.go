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
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

// An Installation is what [Manager.Install] is to do.
type Installation struct {
	Selection
	Share bool
	// Secrets moves secrets out of the entries.
	Secrets bool
	// Profile, unless nil, becomes the clients'. Empty is none.
	Profile *string
}

// Install makes servers of clients' entries, points the entries at them, and gives
// the clients the servers that the configuration has for all.
func (m Manager) Install(ctx context.Context, in Installation) error {
	s, err := m.open(ctx)
	if err != nil {
		return err
	}
	defer s.unlock()
	if err := s.findBinary(); err != nil {
		return err
	}
	if in.Profile != nil {
		if _, known := s.cfg.Profile(*in.Profile); !known {
			return fmt.Errorf("%s has no profile %q", s.ConfigPath, *in.Profile)
		}
	}
	clients, err := s.selectClients(in.Selection)
	if err != nil {
		return err
	}
	s.warnIfFleeting()
	s.planner.Share, s.planner.Config = in.Share, serverblock.NewFile(s.text, s.cfg)
	s.planner.Known = func(plan *install.Plan) (serverblock.Placed, bool) { return s.known(ctx, plan) }

	conversions, refused := s.planAll(ctx, clients, in.Selection)
	if err := s.dropFailing(ctx, conversions); err != nil {
		return err
	}
	if err := s.addServers(conversions); err != nil {
		return err
	}
	s.files = nil // Clients may have written theirs while the servers were tried.
	var files []*file
	for _, c := range conversions {
		f, err := s.convert(ctx, c)
		if err != nil {
			return err
		}
		files = append(files, f)
	}
	if in.Secrets {
		if err := s.moveSecrets(ctx, files); err != nil {
			return err
		}
	}
	for _, client := range slices.DeleteFunc(clients, func(client dialect.Client) bool { return slices.Contains(refused, client) }) {
		if err := s.enrol(ctx, client, in, files); err != nil {
			return err
		}
	}
	if err := s.commit(ctx, building); err != nil {
		return err
	}
	s.sayInstalled(files)
	return nil
}

func (s *session) sayInstalled(files []*file) {
	if labels := s.planner.Config.AddedLabels(); len(labels) > 0 && !s.DryRun {
		s.sayf("Added %s to %s.", strings.Join(labels, ", "), s.ConfigPath)
	}
	s.sayStored()
	for _, f := range files {
		if !f.isChanged() {
			s.sayf("%s is unchanged.", f.Path)
		}
	}
}

// enrol makes a client one that has all servers, unless only some of its files were named.
func (s *session) enrol(ctx context.Context, client dialect.Client, in Installation, files []*file) (err error) {
	whole := len(in.Files) == 0 && slices.Contains(s.machine.Found(), client)
	if whole {
		if files, err = s.filesOf(ctx, client); err != nil {
			return err
		}
		profile := s.book.Clients[client]
		s.book.Clients[client] = *cmp.Or(in.Profile, &profile)
		if err := s.reconcile(ctx, client); err != nil {
			return err
		}
	}
	for _, f := range files {
		if in.Profile != nil && f.Client == client {
			err = errors.Join(err, s.setProfile(f, *in.Profile))
		}
	}
	return err
}

func (s *session) setProfile(f *file, profile string) error {
	for _, e := range f.entries() {
		if link, ok := install.AsLink(e); ok && s.isOurs(link) && !f.isTeams() {
			if err := f.relink(link, install.WithProfile(link.Words(), profile), ""); err != nil {
				return fmt.Errorf("%s: %w", f.Path, err)
			}
		} else if profile != "" && e.Off == "" {
			s.noteOn(f.Path, e.Name, "the profile does not bind it, since it does not go through this shared host")
		}
	}
	return nil
}
