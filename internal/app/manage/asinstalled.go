package manage

import (
	"slices"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// AsInstalled returns a function that gives a client of one server the variables and
// folder of that server's entry, as a real client would. Files that cannot be read
// count as having none.
func (m Manager) AsInstalled() func(host.Client) host.Client {
	s, err := m.look()
	if err != nil {
		return func(client host.Client) host.Client { return client }
	}
	var links []install.Link
	for _, client := range dialect.Clients() {
		sources, _ := s.sourcesOf(client)
		for _, source := range sources {
			if d, err := source.Open(); err == nil {
				entries, _ := source.Entries(d)
				links = append(links, s.links(entries)...)
			}
		}
	}
	return func(client host.Client) host.Client {
		// A project's entry goes before one for all projects.
		for _, inProject := range []bool{true, false} {
			for _, link := range links {
				if link.Server != client.Server || (link.Project != "") != inProject || inProject && !locate.IsWithin(link.Project, client.Dir) {
					continue
				}
				dir, own := s.planner.Surroundings(link.Entry)
				if client.Env = slices.Concat(client.Env, own.Without(state.DirVariable)); link.Cwd.Given() {
					client.Dir = dir
				}
				return client
			}
		}
		return client
	}
}
