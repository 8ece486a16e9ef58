package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/configfile/edit"
)

// firstBudget opens a configuration that install creates.
const firstBudget = `# When all servers together take more, idle ones are stopped early.
budget {
  memory = "25%"
}

`

// A Selection chooses files.
type Selection struct {
	// Client is empty for all that are found.
	Client dialect.Client
	// Files, if there are any, stand in for the client's own.
	Files []string
	// Project admits the working directory's files, and those that git tracks.
	Project bool
}

// An Installation is what [Manager.Install] is to do.
type Installation struct {
	Selection
	Share bool
	// Secrets moves secrets out of the entries.
	Secrets bool
	// Profile, unless nil, becomes the clients'. Empty is none.
	Profile *string
}

// A conversion is the entries of one file that are to be pointed at mcpherd.
type conversion struct {
	source dialect.Source
	team   bool
	plans  []*install.Plan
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

func (s *session) selectClients(choice Selection) ([]dialect.Client, error) {
	found := s.machine.Found()
	switch client := choice.Client; {
	case client == "" && len(found) == 0:
		return nil, errors.New("no client was found; name one and its file")
	case client == "":
		return found, nil
	case len(choice.Files) > 0, slices.Contains(found, client), choice.Project && len(s.machine.Project(client, s.Dir)) > 0:
		return []dialect.Client{client}, nil
	}
	s.sources(choice.Client, choice) // It mentions a project's files.
	return nil, fmt.Errorf("there is no %s; name the file of %s if it is elsewhere", strings.Join(s.machine.UserPaths(choice.Client), " or "), choice.Client)
}

func (s *session) named(client dialect.Client, files []string) (sources []dialect.Source) {
	for _, path := range files {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.Dir, path)
		}
		sources = append(sources, s.machine.Named(client, filepath.Clean(path)))
	}
	return sources
}

func (s *session) sources(client dialect.Client, choice Selection) []dialect.Source {
	if len(choice.Files) > 0 {
		return s.named(client, choice.Files)
	}
	sources := s.machine.User(client)
	for _, source := range s.machine.Project(client, s.Dir) {
		if choice.Project {
			sources = append(sources, source)
		} else {
			s.notef("%s: not read: it is a project's, and needs --project", source.Path)
		}
	}
	return sources
}

// planAll reports each file that it refuses, and returns those files' clients.
func (s *session) planAll(ctx context.Context, clients []dialect.Client, choice Selection) (conversions []*conversion, refused []dialect.Client) {
	for _, client := range clients {
		for _, source := range s.sources(client, choice) {
			if slices.ContainsFunc(conversions, func(c *conversion) bool { return locate.RealPath(c.source.Path) == locate.RealPath(source.Path) }) {
				continue
			}
			if c, err := s.planFile(ctx, source, choice.Project); err != nil {
				s.Report.Fail(err)
				refused = append(refused, client)
			} else {
				conversions = append(conversions, c)
			}
		}
	}
	return conversions, refused
}

func (s *session) planFile(ctx context.Context, source dialect.Source, admitTracked bool) (*conversion, error) {
	f, err := s.openFile(ctx, source)
	if err != nil {
		return nil, err
	}
	c, entries := &conversion{source: source}, slices.DeleteFunc(f.entries(), (*dialect.Entry).UsesHerd)
	switch {
	case !f.existed:
		return nil, fmt.Errorf("there is no %s", source.Path)
	case len(entries) == 0:
		return c, nil
	}
	if c.team = locate.Tracked(ctx, source.Path); c.team && !admitTracked {
		return nil, errTracked(source.Path)
	}
	if err := f.doc.CheckWritable(); err != nil {
		return nil, err
	}
	for _, e := range entries {
		plan, err := s.planner.Plan(e, c.team)
		if err == nil {
			_, _, err = plan.Apply(f.doc) // A server is not worth starting if this cannot be done.
		}
		if server, ok := s.server(plan); err == nil && ok && server.Disabled {
			err = fmt.Errorf("its server %q is turned off in the configuration", server.Label)
		}
		if err != nil {
			s.noteOn(e.File, e.Name, "left as it is: %v", err)
			continue
		}
		s.noteConversion(plan)
		c.plans = append(c.plans, plan)
	}
	return c, nil
}

func errTracked(path string) error {
	return fmt.Errorf("git tracks %s, so it may be a team's; it is changed only with --project", path)
}

// addServers puts the servers of the plans that are left into the configuration.
func (s *session) addServers(conversions []*conversion) error {
	var plans []*install.Plan
	var labels []string
	for _, c := range conversions {
		for _, plan := range c.plans {
			plans, labels = append(plans, plan), append(labels, plan.Server.Label)
			if s.DryRun && plan.Preview != "" {
				s.showBlock(plan.Server.Label, plan.Preview)
			}
		}
	}
	for _, label := range s.planner.Config.AddedLabels() {
		if !slices.Contains(labels, label) {
			delete(s.book.Servers, label)
		}
	}
	s.planner.Config.Keep(labels)
	text := s.planner.Config.Merged()
	if text.Text() != "" && !exists(s.ConfigPath) {
		text = edit.File{File: text.Splice(0, 0, firstBudget)}
	}
	if err := s.setConfig(text); err != nil {
		return err
	}
	for _, plan := range plans {
		if err := s.passAmbient(plan); err != nil {
			return err
		}
	}
	return s.setConfig(s.text)
}

func (s *session) showBlock(label, text string) {
	s.blocks = append(s.blocks, Change{File: s.ConfigPath, Name: label, Added: strings.Split(strings.TrimSpace(text), "\n")})
}

func (s *session) convert(ctx context.Context, c *conversion) (*file, error) {
	f, err := s.openFile(ctx, c.source)
	if err != nil {
		return nil, err
	}
	for _, plan := range c.plans {
		d, done, err := plan.Apply(f.doc)
		if err != nil {
			s.Report.Fail(errors.New(about(f.Path, plan.Entry.Name, "left as it is: %v", err)))
			continue
		}
		f.record.Team, f.lossy = c.team, true
		f.record.Add(done)
		f.change(d, Change{Name: done.Name(), Removed: done.Removed, Added: done.Added})
	}
	return f, nil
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
