package manage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

var errNoServers = errors.New("no servers were found; name a file that has some, such as a project's .mcp.json")

// Translate returns the servers in clients' files as HCL.
func (m Manager) Translate(choice Selection, share bool) (string, error) {
	s, err := m.look()
	if err != nil {
		return "", err
	}
	target := &serverblock.File{}
	_, err = s.importAll(target, choice, share)
	return target.Added(), err
}

// Import adds the servers in clients' files to the configuration.
func (m Manager) Import(ctx context.Context, choice Selection, share bool) error {
	s, err := m.open(ctx)
	if err != nil {
		return err
	}
	defer s.unlock()
	target := serverblock.NewFile(s.text, s.cfg)
	origins, err := s.importAll(target, choice, share)
	if err == nil {
		err = s.setConfig(target.Merged())
	}
	if err != nil {
		return err
	}
	if target.Added() == "" {
		s.sayf("%s needs no change.", s.ConfigPath)
		return nil
	}
	for label, origin := range origins {
		s.book.Servers[label] = &provenance{Origins: []install.Origin{origin}}
	}
	if err = s.commit(ctx, building); err == nil {
		s.sayf("Added %s to %s.", strings.Join(target.AddedLabels(), ", "), s.ConfigPath)
	}
	return err
}

// importAll returns the origins of the new servers that an entry can later join.
func (s *session) importAll(target *serverblock.File, choice Selection, share bool) (map[string]install.Origin, error) {
	sources := s.named(choice.Client, choice.Files)
	for _, client := range dialect.Clients() {
		if len(choice.Files) == 0 && (choice.Client == "" || choice.Client == client) {
			sources = append(sources, s.machine.User(client)...)
		}
	}
	origins, outcome := map[string]install.Origin{}, errNoServers
	for _, source := range sources {
		entries, err := s.readSource(source)
		if s.failIf(err); err != nil || len(entries) > 0 {
			outcome = nil
		}
		for _, e := range entries {
			// A reference means what it did only while its client expands it.
			literal := !slices.ContainsFunc(e.Texts(), func(text dialect.Text) bool { return !text.IsLiteral() })
			if placed := s.importEntry(target, e, share); placed.HCL != "" && literal {
				origins[placed.Label] = install.ExactOrigin(e, nil)
			}
		}
	}
	return origins, outcome
}

func (s *session) readSource(source dialect.Source) ([]*dialect.Entry, error) {
	guessed := source.Client == ""
	d, err := source.Open()
	if err != nil {
		return nil, err
	}
	// Clients differ mostly in how they write variables.
	if guessed && strings.Contains(d.Text(), "$") && d.Root.Get("mcpServers").Given() {
		s.notef("%s: read as a file of %s; --client names another", source.Path, source.Client)
	}
	return source.Entries(d)
}

func (s *session) importEntry(target *serverblock.File, e *dialect.Entry, share bool) serverblock.Placed {
	err := e.Err
	var block *serverblock.Block
	switch {
	case e.UsesHerd():
		err = errors.New("it starts mcpherd already")
	case err == nil:
		e = serverblock.Unbridge(e)
		block, err = serverblock.New(e, serverblock.PolicyFor(e, share))
	}
	if err != nil {
		s.noteOn(e.File, e.Name, "not imported: %v", err)
		return serverblock.Placed{}
	}

	placed := target.Join(block)
	switch {
	case placed.HCL == "" && placed.Name != e.Name:
		s.noteOn(e.File, e.Name, "joined with the identical server %q", placed.Label)
	case placed.Name != e.Name:
		s.noteOn(e.File, e.Name, "imported as %q, since its own name is taken or not allowed", placed.Name)
	}
	if e.Off != "" {
		s.noteOn(e.File, e.Name, "imported with enabled = false: %s", e.Off)
	}
	if e.Sandbox != nil && !e.IsRemote() {
		s.noteOn(e.File, e.Name, "its sandbox is carried over, and is tighter: the server reads only what its block lists. VS Code will ask before its calls")
	} else if e.Confined != "" {
		s.noteOn(e.File, e.Name, "not carried over: %s. The server will run on this machine WITHOUT that protection", e.Confined)
	}
	if len(e.Unread) > 0 {
		s.noteOn(e.File, e.Name, "not carried over: %s", strings.Join(e.Unread, ", "))
	}
	for _, note := range block.Notes {
		s.noteOn(e.File, e.Name, "%s", note)
	}
	return placed
}
