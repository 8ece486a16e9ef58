package manage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// supply gives a client an entry for each server, wherever it ought to have one and has not.
func (s *session) supply(ctx context.Context, client dialect.Client, servers ...config.Server) error {
	servers = slices.DeleteFunc(slices.Clone(servers), func(server config.Server) bool { return !s.wants(client, server) || server.Unusable != nil })
	if len(servers) == 0 {
		return nil
	}
	files, err := s.filesOf(ctx, client)
	if err != nil {
		return err
	}
	var links []install.Link
	for _, f := range files {
		links = append(links, s.links(f.entries())...)
	}
	for _, server := range servers {
		for _, project := range lacking(server, links) {
			if err := s.addEntry(ctx, client, server, project); err != nil {
				return err
			}
		}
	}
	return nil
}

// lacking returns the server's projects that no link covers. For a server that has
// none, the one project is "".
func lacking(server config.Server, links []install.Link) []string {
	projects := slices.Clone(server.Workspaces)
	if len(projects) == 0 {
		projects = []string{""}
	}
	return slices.DeleteFunc(projects, func(project string) bool {
		return project != "" && !exists(project) || slices.ContainsFunc(links, func(link install.Link) bool {
			place := cmp.Or(link.Workspace, link.Project)
			return (link.Server == "" || link.Server == nameOf(server)) && (place == "" || project != "" && locate.RealPath(place) == locate.RealPath(project))
		})
	})
}

// Codex takes no other characters in a server's name, and models none in a tool's.
var unfitForEntry = lazy.Regexp(`[^A-Za-z0-9_-]+`)

func entryName(server config.Server) string {
	return unfitForEntry().ReplaceAllString(nameOf(server), "-")
}

func (s *session) addEntry(ctx context.Context, client dialect.Client, server config.Server, project string) error {
	name := entryName(server)
	if project != "" {
		project = locate.RealPath(project)
	}
	source, ok := s.machine.FileFor(client, project)
	if !ok {
		s.notef("%s: %q: not added, since this client has no settings for a project", client, name)
		return nil
	}
	f, err := s.openFile(ctx, source)
	if err != nil {
		return err
	}
	inFile := ""
	if client == dialect.ClaudeCode && project != "" {
		// To Claude Code, a whole repository is one project.
		inFile = cmp.Or(locate.Repository(project), project)
	}
	path := append(client.Table(f.doc.Root, inFile), name)
	switch {
	case f.doc.Root.Get(path...).Given():
		s.noteOn(f.Path, name, "not added, since there is another entry of that name")
	case f.Sandboxed(f.doc):
		s.noteOn(f.Path, name, "not added, since the client runs in a sandbox")
	case f.isTeams():
		s.noteOn(f.Path, name, "not added, since git tracks the file, and the entry is for this machine")
	default:
		words := install.WithProfile(s.planner.Connect(nameOf(server), project), s.book.Clients[client])
		f.noteEmptiness()
		d, err := f.record.Insert(f.doc, path, client.NewEntry(words, s.planner.OwnVariables(), s.passedVariables(server)))
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		f.change(d, Change{Name: name, Added: commandLine(words), Why: "its entry is missing"})
	}
	return nil
}

// passedVariables are those of the client's that connect needs for this server.
func (s *session) passedVariables(server config.Server) []string {
	block, _ := s.text.Server(server.Label)
	names := slices.DeleteFunc(slices.Concat(block.Calls("env"), block.PassEnv()), func(name string) bool {
		return strings.ContainsAny(name, "*?") || name == "HOME" || name == "PATH"
	})
	// A host that this client starts must find the keyring.
	const bus = "DBUS_SESSION_BUS_ADDRESS"
	if len(block.Calls("secret")) > 0 && os.Getenv(bus) != "" {
		names = append(names, bus)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
