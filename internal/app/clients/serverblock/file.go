package serverblock

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/configfile/edit"
)

// A File is a configuration that blocks are being added to. The zero File is an
// empty one.
type File struct {
	file    edit.File
	servers []Placed
}

// A Placed is a server in a [File].
type Placed struct {
	Label, Name string
	// HCL is its text. It is empty if the server was there already.
	HCL string

	workspaces  []string
	fingerprint string
}

// NewFile starts from a configuration's text, and what was loaded from that.
func NewFile(file edit.File, cfg *config.Config) *File {
	f, fingerprints := &File{file: file.Outlined()}, map[string]string{}
	for _, block := range file.Servers() {
		fingerprints[block.Label] = block.Fingerprint()
	}
	for _, s := range cfg.Servers {
		f.servers = append(f.servers, Placed{Label: s.Label, Name: s.WithDefaults().Name, workspaces: s.Workspaces, fingerprint: fingerprints[s.Label]})
	}
	return f
}

// Find returns the server with this label, or else name, as one that was there already.
func (f *File) Find(key string) (found Placed, ok bool) {
	for _, p := range f.servers {
		if p.Label == key || p.Name == key && !ok {
			found, ok = p, true
		}
	}
	found.HCL = ""
	return found, ok
}

// block parses no server but the one with this label.
func (f *File) block(label string) (edit.Server, bool) {
	for _, p := range f.servers {
		if p.Label == label && p.HCL != "" {
			return edit.File{}.Append(p.HCL).Server(label)
		}
	}
	return f.file.Server(label)
}

// Join adds a block for clients that see all servers, unless the same server is
// there under any name. A project's server keeps its name where it can.
func (f *File) Join(b *Block) Placed {
	placed := f.place(b, func(Placed) bool { return true })
	if name, project := Label(b.entry.Name), b.entry.Project; placed.HCL != "" && project != "" && placed.Label != name &&
		!slices.ContainsFunc(f.servers, func(p Placed) bool { return p.Name == name && slices.Contains(p.workspaces, project) }) {
		placed.Name, placed.HCL = name, b.Text(placed.Label, name)
	}
	return f.add(placed)
}

// Add adds a block for an entry that will ask for it by name, unless the same
// server is there under a name like its own. No other server has that name.
func (f *File) Add(b *Block) Placed {
	return f.add(f.place(b, func(p Placed) bool {
		shadowed := slices.ContainsFunc(f.servers, func(other Placed) bool { return other.Name == p.Name && other.Label != p.Label })
		return strings.HasPrefix(p.Name, Label(b.entry.Name)) && !shadowed
	}))
}

func (f *File) place(b *Block, reusable func(Placed) bool) Placed {
	name := Label(b.entry.Name)
	fingerprint := edit.File{}.Append(b.Text(name, name)).Servers()[0].Fingerprint()
	for _, p := range f.servers {
		if p.fingerprint == fingerprint && reusable(p) {
			p.HCL = ""
			return p
		}
	}
	label := f.freeLabel(b.entry)
	return Placed{Label: label, Name: label, HCL: b.Text(label, label), workspaces: []string{b.entry.Project}, fingerprint: fingerprint}
}

func (f *File) freeLabel(e *dialect.Entry) string {
	label := Label(e.Name)
	qualified := label + "-" + string(e.Client)
	if e.Project != "" {
		qualified = Label(label + "-" + filepath.Base(e.Project))
	}
	for n := 1; slices.ContainsFunc(f.servers, func(p Placed) bool { return p.Label == label || p.Name == label }); n++ {
		label = qualified
		if n > 1 {
			label = fmt.Sprintf("%s-%d", qualified, n)
		}
	}
	return label
}

func (f *File) add(p Placed) Placed {
	if p.HCL != "" {
		f.servers = append(f.servers, p)
	}
	return p
}

// Keep drops the added servers whose labels are not given.
func (f *File) Keep(labels []string) {
	f.servers = slices.DeleteFunc(f.servers, func(p Placed) bool { return p.HCL != "" && !slices.Contains(labels, p.Label) })
}

// Added returns the text of the new servers.
func (f *File) Added() string {
	var blocks []string
	for _, p := range f.servers {
		if p.HCL != "" {
			blocks = append(blocks, p.HCL)
		}
	}
	return strings.Join(blocks, "\n")
}

// AddedLabels returns their labels.
func (f *File) AddedLabels() (labels []string) {
	for _, p := range f.servers {
		if p.HCL != "" {
			labels = append(labels, p.Label)
		}
	}
	return labels
}

// Merged returns the file with the new servers at its end.
func (f *File) Merged() edit.File {
	if f.Added() == "" {
		return f.file
	}
	return f.file.Append(f.Added())
}

// Label makes a valid label of any name, with room for a suffix.
func Label(name string) string {
	const longest = 100
	name = strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || !unicode.IsGraphic(r) {
			return '-'
		}
		return r
	}, norm.NFC.String(name))
	// A leading dash would read as a flag.
	return cmp.Or(strings.Trim(strings.ToValidUTF8(name[:min(len(name), longest)], ""), "-. "), "server")
}

// Text returns the block under a label and a name.
func (b *Block) Text(label, name string) string {
	lines := b.lines
	if name != label {
		lines = append([]line{{key: "name", text: quote(name)}}, lines...)
	}
	return "server " + quote(label) + " {\n" + format(lines) + "}\n"
}

// check loads the block, so that no entry can spoil a configuration.
func (b *Block) check() error {
	text := b.Text("server", "server")
	if len(text) > configfile.MaxSize {
		return fmt.Errorf("it is larger than a configuration's limit of %d bytes", configfile.MaxSize)
	}
	_, diags := configfile.Parse([]byte(text), "", configfile.Options{})
	for _, diag := range diags {
		if diag.Severity == hcl.DiagError {
			return errors.New(strings.TrimSuffix(diag.Detail, "."))
		}
	}
	return nil
}
