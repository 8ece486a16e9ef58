package manage

import (
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

// A holder is a link, with the secrets that are about to go from it into its server.
type holder struct {
	install.Link
	file    *file
	label   string
	secrets []dialect.Pair
}

// agrees reports whether neither would come to use a secret of the other's.
func (h holder) agrees(other holder) bool {
	lacks := func(link install.Link, secrets []dialect.Pair) bool {
		return slices.ContainsFunc(secrets, func(v dialect.Pair) bool { return link.Variable(v.Name) != v.Value.Written })
	}
	return !lacks(h.Link, other.secrets) && !lacks(other.Link, h.secrets)
}

// An account is links that agree, and the copy of their server that they get. That is
// zero for those that keep the original.
type account struct {
	holders []holder
	server  serverblock.Placed
}

func (a *account) admits(h holder) bool {
	return !slices.ContainsFunc(a.holders, func(other holder) bool { return !h.agrees(other) })
}

// separateAccounts copies a server for each further set of secrets that its links give it.
func (s *session) separateAccounts(files []*file) error {
	moving, staying := s.holders(files)
	servers, accounts := serverblock.NewFile(s.text, s.cfg), map[string][]*account{}
	for _, h := range slices.Backward(moving) {
		if accounts[h.label] == nil {
			accounts[h.label] = []*account{{holders: slices.Clone(staying[h.Server])}}
		}
		i := slices.IndexFunc(accounts[h.label], func(a *account) bool { return a.admits(h) })
		if i < 0 {
			placed, _ := servers.Copy(h.label, h.Entry, nil)
			s.book.Servers[placed.Label] = &provenance{Converted: true, Stored: slices.Clone(s.book.Servers[h.label].Stored)}
			i, accounts[h.label] = len(accounts[h.label]), append(accounts[h.label], &account{server: placed})
		}
		a := accounts[h.label][i]
		if a.holders = append(a.holders, h); i > 0 {
			if err := s.pointAtCopy(h, a.server); err != nil {
				return fmt.Errorf("%s: %w", h.File, err)
			}
		}
	}
	return s.setConfig(servers.Merged())
}

// holders returns the links in files that have secrets which their servers have yet to
// take, and by server all other links.
func (s *session) holders(files []*file) (moving []holder, staying map[string][]holder) {
	staying = map[string][]holder{}
	for _, f := range s.files {
		for _, link := range s.links(f.entries()) {
			h := holder{Link: link, file: f}
			if slices.Contains(files, f) && f.record.Installed(f.doc, link) != nil {
				var from *provenance
				h.secrets, h.label, from = s.secretsOf(link)
				h.secrets = slices.DeleteFunc(h.secrets, func(v dialect.Pair) bool {
					_, taken := from.storedFor(v.Name)
					return taken
				})
			}
			if len(h.secrets) > 0 {
				moving = append(moving, h)
			} else {
				staying[link.Server] = append(staying[link.Server], h)
			}
		}
	}
	return moving, staying
}

func (s *session) pointAtCopy(h holder, placed serverblock.Placed) error {
	f, from := h.file, s.book.Servers[h.label]
	origin := s.originBefore(f, h.Link, f.record.Installed(f.doc, h.Link))
	from.Origins = slices.DeleteFunc(from.Origins, func(o install.Origin) bool { return o == origin })
	s.book.noteOrigin(placed.Label, origin)
	s.noteOn(f.Path, h.Name, "it gets %q, a copy of the server %q, since another entry has other secrets for that", placed.Label, h.label)

	words := h.Words()
	for i, word := range slices.Backward(words) {
		if word == h.Server {
			words[i] = placed.Name
			break
		}
	}
	return f.relink(h.Link, words, "")
}
