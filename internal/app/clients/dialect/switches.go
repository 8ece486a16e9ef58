package dialect

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

// applySwitches marks the entries that are turned off or confined from outside themselves.
func (s Source) applySwitches(root *document.Node, entries []*Entry) error {
	var others []*document.Node
	for _, path := range s.Settings {
		d, err := document.Open(path, document.JSON)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		others = append(others, d.Root)
	}
	sandboxed := s.Client == Gemini && slices.ContainsFunc(append(others, root), sandboxesGemini)
	for _, e := range entries {
		if sandboxed && !e.IsRemote() {
			e.Confined = "tools.sandbox"
		}
		switch {
		case e.Off != "":
		case s.Client == Gemini && slices.ContainsFunc(append(others, root), e.offInGemini):
			e.Off = "Gemini's settings turn it off"
		case s.Client == ClaudeCode && s.Project != "" && !e.approved(others):
			e.Off = "it has not been approved in Claude Code"
		case s.Client == ClaudeCode && len(e.Path) > 2 && e.isIn(root.Get(e.Path[:2]...).Get("disabledMcpServers")):
			e.Off = "it is turned off in Claude Code"
		}
	}
	return nil
}

// sandboxesGemini reads a setting that is a switch, an engine's name or a map.
func sandboxesGemini(settings *document.Node) bool {
	setting := cmp.Or(settings.Get("tools", "sandbox"), settings.Get("sandbox"))
	if setting.Is(document.Map) {
		setting = setting.Get("enabled")
	}
	return setting.Scalar() != "" && setting.Scalar() != "false"
}

func (e *Entry) isIn(list *document.Node) bool { return slices.Contains(list.Strings(), e.Name) }

func (e *Entry) offInGemini(settings *document.Node) bool {
	for _, allowed := range []*document.Node{settings.Get("mcp", "allowed"), settings.Get("allowMCPServers")} {
		if len(allowed.Strings()) > 0 && !e.isIn(allowed) {
			return true
		}
	}
	return e.isIn(settings.Get("mcp", "excluded")) || e.isIn(settings.Get("excludeMCPServers")) ||
		settings.Get(strings.ToLower(e.Name), "enabled").Scalar() == "false"
}

// approved reports whether the user has let Claude Code start a project's server.
func (e *Entry) approved(files []*document.Node) bool {
	approved := false
	for _, file := range files {
		for _, settings := range []*document.Node{file, file.Get("projects", filepath.ToSlash(e.Project))} {
			if e.isIn(settings.Get("disabledMcpjsonServers")) || e.isIn(settings.Get("disabledMcpServers")) {
				return false
			}
			approved = approved || e.isIn(settings.Get("enabledMcpjsonServers")) || settings.Get("enableAllProjectMcpServers").Scalar() == "true"
		}
	}
	return approved
}
