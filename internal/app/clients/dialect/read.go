package dialect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

const maxEntries = 1000

// A Source is a client's file.
type Source struct {
	// Client may be empty, for the content to tell.
	Client Client
	Path   string
	// Project is the folder that the file belongs to; empty if it is the user's.
	Project string
	// Settings are other JSON files, perhaps absent, in which the user turns
	// this one's servers on or off.
	Settings []string
	// OS is the client's, as runtime.GOOS.
	OS string
}

// Open parses the file, and settles its client.
func (s *Source) Open() (*document.Document, error) {
	d, err := document.Open(s.Path, s.Client.Format())
	if err == nil && s.Client == "" {
		s.Client = byContent(d)
	}
	return d, err
}

// Sandboxed reports whether the client as a whole runs where mcpherd is out of reach.
func (s Source) Sandboxed(d *document.Document) bool {
	return s.Client == Gemini && sandboxesGemini(d.Root)
}

// Entries returns the servers in the file, in its order.
func (s Source) Entries(d *document.Document) ([]*Entry, error) {
	var entries []*Entry
	read := func(path []string, project string) error {
		table := d.Root.Get(path...)
		if table.Given() && table.Kind != document.Map && (table.Kind != document.List || len(table.Children) > 0) {
			return fmt.Errorf("%s: %s must hold servers by name, and is a %s value", s.Path, strings.Join(path, "."), table.Kind)
		}
		if len(entries)+len(table.Members()) > maxEntries {
			return fmt.Errorf("%s has more than %d servers", s.Path, maxEntries)
		}
		for _, node := range table.Members() {
			if node.Given() {
				entry := &Entry{Client: s.Client, File: s.Path, Name: node.Key, Path: append(slices.Clone(path), node.Key), Node: node, Project: project}
				if readEntry(entry); s.Client == Gemini && s.OS == "windows" {
					entry.readPercents()
				}
				entry.Sandbox = readSandbox(entry, d.Root)
				entries = append(entries, entry)
			}
		}
		return nil
	}
	if s.Client == ClaudeCode && isPluginFile(s.Path, d.Root) {
		// Its servers belong to no project, and need no approval.
		err := read(nil, "")
		for _, entry := range entries {
			entry.setDefault("CLAUDE_PLUGIN_ROOT", filepath.Dir(s.Path))
		}
		return entries, err
	}
	for _, path := range s.Client.tables(d.Root) {
		if err := read(path, s.Project); err != nil {
			return nil, err
		}
	}
	if s.Client == ClaudeCode && s.Project == "" {
		for _, project := range d.Root.Get("projects").Members() {
			if err := read([]string{"projects", project.Key, "mcpServers"}, filepath.Clean(project.Key)); err != nil {
				return nil, err
			}
		}
	}
	return entries, s.applySwitches(d.Root, entries)
}

// isPluginFile recognises the .mcp.json of a Claude Code plugin, which has its
// servers at the top.
func isPluginFile(path string, root *document.Node) bool {
	return filepath.Base(path) == ".mcp.json" && root.Get("mcpServers") == nil &&
		slices.ContainsFunc(root.Members(), func(n *document.Node) bool { return n.Get("command").Given() || n.Get("url").Given() })
}
