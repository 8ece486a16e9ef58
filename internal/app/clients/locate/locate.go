// Package locate finds the files in which clients keep their MCP servers.
package locate

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// A Machine is what the places depend on.
type Machine struct {
	// OS is as runtime.GOOS.
	OS   string
	Home string
	Env  environ.Env
}

// Local describes this machine and user.
func Local() (Machine, error) {
	home, err := os.UserHomeDir()
	return Machine{OS: runtime.GOOS, Home: home, Env: os.Environ()}, err
}

// folder returns the one that a variable names, or else one in the home folder.
func (m Machine) folder(variable, inHome string) string {
	if dir := m.Env.Get(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(m.Home, inHome)
}

func (m Machine) xdg() string { return m.folder("XDG_CONFIG_HOME", ".config") }

func (m Machine) localApplications() string { return m.folder("LOCALAPPDATA", "AppData/Local") }

func (m Machine) applications() string {
	switch m.OS {
	case "darwin":
		return filepath.Join(m.Home, "Library", "Application Support")
	case "windows":
		return m.folder("APPDATA", "AppData/Roaming")
	}
	return m.xdg()
}

// FindsConfig reports whether the binary would find this configuration by default,
// whichever of our variables a client withholds. An entry without --config is known
// as ours only by the binary's name.
func (m Machine) FindsConfig(binary, path string) bool {
	bare := Machine{OS: m.OS, Home: m.Home}
	return cmdline.Program(binary) == "mcpherd" && m.Env.Get("MCPHERD_CONFIG") == "" &&
		m.applications() == bare.applications() && path == filepath.Join(bare.applications(), "mcpherd", "config.hcl")
}

// UserPaths returns where the client's files for all projects would be.
func (m Machine) UserPaths(client dialect.Client) []string {
	switch client {
	case dialect.ClaudeDesktop:
		const file = "Claude/claude_desktop_config.json"
		packaged := inEach(filepath.Join(m.localApplications(), "Packages"), "Claude_", "LocalCache/Roaming/"+file)
		return append(in(m.applications(), file), packaged...)
	case dialect.ClaudeCode:
		return in(m.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json")
	case dialect.Cursor:
		return in(m.Home, ".cursor/mcp.json")
	case dialect.VSCode:
		user := filepath.Join(m.applications(), "Code", "User")
		return append(in(user, "mcp.json"), inEach(filepath.Join(user, "profiles"), "", "mcp.json")...)
	case dialect.Codex:
		return in(m.folder("CODEX_HOME", ".codex"), "config.toml")
	case dialect.Gemini:
		return in(m.folder("GEMINI_CLI_HOME", ""), ".gemini/settings.json")
	case dialect.Windsurf:
		return append(in(m.Home, ".codeium/windsurf/mcp_config.json"), in(m.xdg(), "devin/mcp_config.json")...)
	case dialect.Zed:
		switch m.OS {
		case "windows":
			return in(m.applications(), "Zed/settings.json")
		case "darwin":
			return in(m.Home, ".config/zed/settings.json")
		}
		return in(m.xdg(), "zed/settings.json")
	case dialect.OpenCode:
		return in(m.xdg(), "opencode/opencode.json", "opencode/opencode.jsonc", "opencode/config.json")
	case dialect.Hermes:
		if m.OS == "windows" && !filepath.IsAbs(m.Env.Get("HERMES_HOME")) {
			return append(in(m.localApplications(), "hermes/config.yaml"), in(m.Home, ".hermes/config.yaml")...)
		}
		return in(m.folder("HERMES_HOME", ".hermes"), "config.yaml")
	}
	return nil
}

// projectNames returns the client's files relative to a project, longest first.
func projectNames(client dialect.Client) []string {
	switch client {
	case dialect.ClaudeCode:
		return []string{".mcp.json"}
	case dialect.Cursor, dialect.VSCode:
		return []string{"." + string(client) + "/mcp.json"}
	case dialect.Gemini, dialect.Zed:
		return []string{"." + string(client) + "/settings.json"}
	case dialect.Windsurf:
		return []string{".devin/mcp_config.json"}
	case dialect.Codex:
		return []string{".codex/config.toml"}
	case dialect.OpenCode:
		return []string{".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"}
	}
	return nil
}

// User returns the client's files for all projects that exist.
func (m Machine) User(client dialect.Client) []dialect.Source {
	return m.existing(client, m.UserPaths(client))
}

// Found lists the clients that are on the machine, whether or not they have a file yet.
func (m Machine) Found() []dialect.Client {
	return slices.DeleteFunc(dialect.Clients(), func(client dialect.Client) bool {
		folder := filepath.Dir(m.UserPaths(client)[0])
		if client == dialect.ClaudeCode {
			folder = m.folder("CLAUDE_CONFIG_DIR", ".claude")
		}
		_, err := os.Stat(folder)
		return err != nil && len(m.User(client)) == 0 && !m.hasProgram(client)
	})
}

// hasProgram looks on PATH, for the clients whose command no other program shares.
func (m Machine) hasProgram(client dialect.Client) bool {
	name := map[dialect.Client]string{dialect.ClaudeCode: "claude", dialect.Codex: "codex", dialect.Gemini: "gemini", dialect.OpenCode: "opencode"}[client]
	return name != "" && environ.LookIn(m.Env.Path(), name) != ""
}

// FileFor returns the file, which need not exist, that takes the client's new entries
// for a project, or with none for all projects. Some clients have no projects.
func (m Machine) FileFor(client dialect.Client, project string) (source dialect.Source, ok bool) {
	paths := m.UserPaths(client)
	// Claude Code's .mcp.json is the team's, and needs approval.
	if project != "" && client != dialect.ClaudeCode {
		paths = in(project, projectNames(client)...)
	}
	if existing := m.existing(client, paths); len(existing) > 0 {
		return existing[0], true
	}
	if len(paths) == 0 {
		return source, false
	}
	return m.Named(client, paths[0]), true
}

// Project returns the client's files in a project's folder that exist.
func (m Machine) Project(client dialect.Client, dir string) []dialect.Source {
	found := m.existing(client, in(dir, projectNames(client)...))
	// In the home folder, the same names are the user's files.
	return slices.DeleteFunc(found, func(s dialect.Source) bool { return s.Project == "" })
}

func (m Machine) existing(client dialect.Client, paths []string) (sources []dialect.Source) {
	for _, path := range paths {
		if _, err := os.Stat(path); !os.IsNotExist(err) {
			sources = append(sources, m.Named(client, path))
		}
	}
	return sources
}

// Named describes the file at an absolute path. The client may be empty, and
// stays so if the path does not tell it.
func (m Machine) Named(client dialect.Client, path string) dialect.Source {
	source := dialect.Source{Client: cmp.Or(client, dialect.ByPath(path)), Path: path, OS: m.OS}
	owner := m.userOf(path)
	source.Client = cmp.Or(client, owner, source.Client)
	if owner == "" {
		for _, name := range projectNames(source.Client) {
			if dir, ok := strings.CutSuffix(path, filepath.FromSlash("/"+name)); ok {
				source.Project = cmp.Or(source.Project, RealPath(dir+string(filepath.Separator)))
			}
		}
	}
	switch user := m.UserPaths(source.Client); {
	case source.Client == dialect.Gemini && (owner != "" || source.Project != ""):
		source.Settings = in(filepath.Dir(user[0]), "settings.json", "mcp-server-enablement.json")
	case source.Client == dialect.ClaudeCode && source.Project != "":
		// Not the project's own settings.json: a repository cannot approve itself.
		source.Settings = slices.Concat(user, in(m.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"), in(source.Project, ".claude/settings.local.json"))
	}
	return source
}

// userOf returns the client whose file for all projects this is, if any.
func (m Machine) userOf(path string) dialect.Client {
	path = RealPath(path)
	for _, client := range dialect.Clients() {
		if slices.ContainsFunc(m.UserPaths(client), func(known string) bool { return RealPath(known) == path }) {
			return client
		}
	}
	return ""
}

func in(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// inEach returns name within each folder in dir that has the prefix.
func inEach(dir, prefix, name string) (paths []string) {
	folders, _ := os.ReadDir(dir) // Most machines do not have it.
	for _, folder := range folders {
		if folder.IsDir() && strings.HasPrefix(folder.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, folder.Name(), name))
		}
	}
	return paths
}
