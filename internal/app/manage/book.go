package manage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

const (
	bookVersion = 1
	bookName    = "configurations.json"
)

// A book holds what is true of this machine alone, for each configuration by path.
type book struct {
	Version int              `json:"version"`
	Pages   map[string]*page `json:"configurations"`

	// page is the session's own.
	*page `json:"-"`
}

type page struct {
	// Clients are the installed ones, with their profiles.
	Clients map[dialect.Client]string `json:"clients"`
	// Uninstalled are those that were taken off, and that no server's clients bring back.
	Uninstalled []dialect.Client `json:"uninstalled,omitempty"`
	// Servers are by label. One that was written by hand has none.
	Servers map[string]*provenance `json:"servers"`
	// Made says that add made the file.
	Made bool `json:"made,omitempty"`
}

// A provenance says where a server came from.
type provenance struct {
	Origins []install.Origin `json:"origins"`
	// Converted says that install made it of a client's entry. It may lean on that
	// entry's variables, so other clients are not given it unasked.
	Converted bool                 `json:"converted,omitempty"`
	Stored    []serverblock.Stored `json:"stored,omitempty"`
	// Secrets were stored for it, and go when it is removed.
	Secrets []string `json:"secrets,omitempty"`
}

func (p *provenance) storedFor(variable string) (serverblock.Stored, bool) {
	if i := slices.IndexFunc(p.Stored, func(stored serverblock.Stored) bool { return stored.Variable == variable }); i >= 0 {
		return p.Stored[i], true
	}
	return serverblock.Stored{}, false
}

func (s *session) openBook(ctx context.Context) (*book, error) {
	b, path := &book{Version: bookVersion, Pages: map[string]*page{}}, s.store.Path(bookName)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err == nil {
		switch err := json.Unmarshal(data, b); {
		case b.Version > bookVersion:
			return nil, fmt.Errorf("%s was written by a newer mcpherd; use that one", path)
		case err != nil || b.isDamaged():
			return nil, fmt.Errorf("%s is damaged; delete it, and run install again", path)
		}
	}
	key := locate.RealPath(s.ConfigPath)
	if b.Pages[key] == nil {
		b.Pages[key] = s.pageFromRecords(ctx)
	}
	b.page = b.Pages[key]
	return b, nil
}

func (b *book) isDamaged() bool {
	for _, p := range b.Pages {
		if p == nil || p.Clients == nil || p.Servers == nil {
			return true
		}
		for _, server := range p.Servers {
			if server == nil {
				return true
			}
		}
	}
	return b.Pages == nil
}

// pageFromRecords works out what an install that kept no book has done.
func (s *session) pageFromRecords(ctx context.Context) *page {
	p := &page{Clients: map[dialect.Client]string{}, Servers: map[string]*provenance{}}
	for _, client := range dialect.Clients() {
		paths, _ := s.store.Files(client) // A command that needs a damaged one says so.
		for _, path := range paths {
			f, err := s.openFile(ctx, s.machine.Named(client, path))
			if err != nil {
				continue
			}
			for _, link := range s.links(f.entries()) {
				if installed := f.record.Installed(f.doc, link); installed != nil {
					p.noteOrigin(link.Server, s.originBefore(f, link, installed))
					p.Servers[link.Server].Converted = true
					if f.Project == "" {
						p.Clients[client] = ""
					}
				}
			}
		}
	}
	s.files = nil
	return p
}

// originBefore is that of the entry which a link was made from.
func (s *session) originBefore(f *file, link install.Link, installed *install.Installed) install.Origin {
	d, err := installed.Undo(f.doc, nil)
	if err != nil {
		return install.Origin{}
	}
	entries, _ := f.Entries(d)
	planner := s.planner
	planner.Config = &serverblock.File{}
	for _, e := range entries {
		if slices.Equal(e.Path, link.Path) {
			if plan, err := planner.Plan(e, false); err == nil {
				return plan.Origin
			}
		}
	}
	return install.Origin{}
}

func (p *page) noteOrigin(label string, origin install.Origin) {
	if p.Servers[label] == nil {
		p.Servers[label] = &provenance{}
	}
	if server := p.Servers[label]; origin.Exact != "" && !slices.Contains(server.Origins, origin) {
		server.Origins = append(server.Origins, origin)
	}
}

// provenanceOf follows a block whose label has been changed, and whose name kept.
func (p *page) provenanceOf(server config.Server) *provenance {
	for _, key := range []string{server.Label, server.Name} {
		if found := p.Servers[key]; found != nil {
			return found
		}
	}
	return &provenance{}
}

// installed returns the installed clients, in the usual order.
func (p *page) installed() []dialect.Client {
	return slices.DeleteFunc(dialect.Clients(), func(client dialect.Client) bool { return !p.has(client) })
}

func (p *page) has(client dialect.Client) bool {
	_, installed := p.Clients[client]
	return installed
}

// uninstall takes a client off. changed says that mcpherd has been in its files.
func (p *page) uninstall(client dialect.Client, changed bool) {
	if (changed || p.has(client)) && !slices.Contains(p.Uninstalled, client) {
		p.Uninstalled = append(p.Uninstalled, client)
	}
	delete(p.Clients, client)
}

// hasLeft reports whether a client was uninstalled, and has not been asked for since.
func (p *page) hasLeft(client dialect.Client) bool {
	return !p.has(client) && slices.Contains(p.Uninstalled, client)
}
