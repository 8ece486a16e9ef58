package manage

import (
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

// separateContested gives a server of its own to each link whose secrets are not those
// of the server's other links.
func (s *session) separateContested(files []*file) error {
	linksTo := map[string][]install.Link{}
	for _, f := range s.files {
		for _, link := range s.links(f.entries()) {
			linksTo[link.Server] = append(linksTo[link.Server], link)
		}
	}
	servers := serverblock.NewFile(s.text, s.cfg)
	for _, f := range files {
		for _, e := range f.entries() {
			link, ok := s.convertedLink(f, e)
			if !ok {
				continue
			}
			variables, label, from := s.secretsOf(link)
			if !isContested(variables, from, linksTo[link.Server]) {
				continue
			}
			if err := s.separate(servers, f, link, label); err != nil {
				return fmt.Errorf("%s: %w", f.Path, err)
			}
			linksTo[link.Server] = slices.DeleteFunc(linksTo[link.Server], func(other install.Link) bool {
				return other.Client == link.Client && other.File == link.File && slices.Equal(other.Path, link.Path)
			})
		}
	}
	return s.setConfig(servers.Merged())
}

// isContested reports whether one of a server's links gives it other values than these.
func isContested(variables []dialect.Pair, from *provenance, links []install.Link) bool {
	return slices.ContainsFunc(variables, func(v dialect.Pair) bool {
		_, settled := from.storedFor(v.Name)
		return !settled && slices.ContainsFunc(links, func(other install.Link) bool { return other.Variable(v.Name) != v.Value.Written })
	})
}

// separate gives a link a copy of its server.
func (s *session) separate(servers *serverblock.File, f *file, link install.Link, label string) error {
	placed, _ := servers.Copy(label, link.Entry, nil)
	from := s.book.Servers[label]
	origin := s.originBefore(f, link, f.record.Installed(f.doc, link))
	from.Origins = slices.DeleteFunc(from.Origins, func(o install.Origin) bool { return o == origin })
	s.book.Servers[placed.Label] = &provenance{Converted: true, Stored: slices.Clone(from.Stored)}
	s.book.noteOrigin(placed.Label, origin)
	s.noteOn(f.Path, link.Name, "it gets %q, a copy of the server %q, since another entry has other secrets for that", placed.Label, label)

	words := link.Words()
	for i, word := range slices.Backward(words) {
		if word == link.Server {
			words[i] = placed.Name
			break
		}
	}
	return f.relink(link, words, "")
}
