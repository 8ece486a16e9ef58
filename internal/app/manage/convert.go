package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/configfile/edit"
)

// firstBudget opens a configuration that install creates.
const firstBudget = `# When all servers together take more, idle ones are stopped early.
budget {
  memory = "25%"
}

`

// A conversion is the entries of one file that are to be pointed at mcpherd.
type conversion struct {
	source dialect.Source
	team   bool
	plans  []*install.Plan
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
	switch own, _ := s.machine.FileFor(source.Client, ""); {
	case !f.existed:
		return nil, fmt.Errorf("there is no %s", source.Path)
	case len(entries) == 0 && source.Path == own.Path:
		return c, f.doc.CheckWritable() // It is to take the client's new entries.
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
