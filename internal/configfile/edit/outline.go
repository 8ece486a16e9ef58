package edit

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A place is where a server block is written.
type place struct {
	label      string
	start, end int
}

// Servers returns the server blocks, in order.
func (f File) Servers() []Server { return f.serversIn(0, len(f.Text())) }

func (f File) serversIn(start, end int) (servers []Server) {
	file, _ := hclsyntax.ParseConfig([]byte(f.Text()[start:end]), f.Path, hcl.Pos{Line: 1, Column: 1, Byte: start}) // It has been loaded before.
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type == "server" && len(block.Labels) == 1 {
			servers = append(servers, Server{Label: block.Labels[0], file: f, block: block})
		}
	}
	return servers
}

// Outlined returns the same version, in which finding or changing a server does not
// parse the others.
func (f File) Outlined() File {
	if f.outline == nil {
		for _, s := range f.Servers() {
			f.outline = append(f.outline, place{s.Label, s.block.Range().Start.Byte, s.block.Range().End.Byte})
		}
	}
	return f
}

// Server finds a server block.
func (f File) Server(label string) (Server, bool) {
	f = f.Outlined()
	for _, p := range f.outline {
		if p.label == label {
			return f.serversIn(p.start, p.end)[0], true
		}
	}
	return Server{}, false
}

// Only returns a version without the other servers.
func (f File) Only(label string) File {
	var kept strings.Builder
	text, from := f.Text(), 0
	for _, p := range f.Outlined().outline {
		if p.label != label {
			kept.WriteString(text[from:p.start])
			from = p.end
		}
	}
	return File{File: f.WithSource(kept.String() + text[from:])}
}

// splice keeps the outline through a change inside one block.
func (f File) splice(start, end int, text string) File {
	changed := File{File: f.Splice(start, end, text)}
	if i := slices.IndexFunc(f.outline, func(p place) bool { return p.start < start && end < p.end }); i >= 0 {
		growth := len(changed.Text()) - len(f.Text())
		changed.outline = slices.Clone(f.outline)
		changed.outline[i].end += growth
		for i++; i < len(f.outline); i++ {
			changed.outline[i].start += growth
			changed.outline[i].end += growth
		}
	}
	return changed
}
