// Package dialect reads the configuration files of ten MCP clients into one model.
package dialect

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
)

// A Client is a program that starts MCP servers, named as on the command line.
type Client string

// The clients.
const (
	ClaudeDesktop Client = "claude-desktop"
	ClaudeCode    Client = "claude-code"
	Cursor        Client = "cursor"
	VSCode        Client = "vscode"
	Codex         Client = "codex"
	Gemini        Client = "gemini"
	Windsurf      Client = "windsurf"
	Zed           Client = "zed"
	OpenCode      Client = "opencode"
	Hermes        Client = "hermes"
)

// Clients lists them all.
func Clients() []Client {
	return []Client{ClaudeDesktop, ClaudeCode, Cursor, VSCode, Codex, Gemini, Windsurf, Zed, OpenCode, Hermes}
}

// Format returns the syntax of the client's files.
func (c Client) Format() document.Format {
	switch c {
	case Codex:
		return document.TOML
	case Hermes:
		return document.YAML
	}
	return document.JSON
}

// PassesEnvironment reports whether servers get the client's own variables, and
// not only a safe few.
func (c Client) PassesEnvironment() bool { return c != Codex && c != Hermes && c != ClaudeDesktop }

// Capabilities returns the JSON that the client offers a server in a conversation,
// as far as that is known. A server may list other tools for another offer.
func (c Client) Capabilities() string {
	switch c {
	case ClaudeCode:
		return `{"roots":{"listChanged":true},"elicitation":{"form":{},"url":{}}}`
	case Codex:
		return `{"experimental":{"codex/auth-change":{}},"extensions":{"codex/connection-lease":{}},"elicitation":{"form":{},"url":{}}}`
	case Gemini:
		return `{"roots":{"listChanged":true}}`
	case OpenCode:
		return `{"roots":{}}`
	}
	return `{}`
}

// tables returns the paths of the maps that hold the client's servers.
func (c Client) tables(root *document.Node) [][]string {
	switch c {
	case VSCode:
		return [][]string{{"servers"}, {"mcp", "servers"}}
	case Codex, Hermes:
		return [][]string{{"mcp_servers"}}
	case Zed:
		return [][]string{{"context_servers"}}
	case OpenCode:
		// "servers" may also be the name of a server.
		if nested := root.Get("mcp", "servers"); nested.Is(document.Map) && !nested.Get("type").Is(document.String) {
			return [][]string{{"mcp", "servers"}}
		}
		return [][]string{{"mcp"}}
	}
	return [][]string{{"mcpServers"}}
}

// Table returns the path of the map to which a new entry is added. A project is
// named only for Claude Code, whose own file holds each project's entries too.
func (c Client) Table(root *document.Node, project string) []string {
	if project != "" {
		return []string{"projects", filepath.ToSlash(project), "mcpServers"}
	}
	return c.tables(root)[0]
}

// NewEntry writes an entry that runs a command line, with variables that are set
// and others that are to be passed on from the client's own.
func (c Client) NewEntry(words []string, set map[string]string, passed []string) *document.Node {
	entry, env, envKey := document.NewMap(), document.NewMap(), "env"
	if c == ClaudeCode || c == VSCode {
		entry = entry.With("type", document.NewString("stdio"))
	}
	if c == OpenCode {
		entry, envKey = entry.With("type", document.NewString("local")).With("command", document.NewList(words...)), "environment"
	} else {
		entry = entry.With("command", document.NewString(words[0])).With("args", document.NewList(words[1:]...))
	}
	switch {
	case c == Codex && len(passed) > 0:
		entry = entry.With("env_vars", document.NewList(passed...))
	case c == Gemini:
		// It withholds whatever looks like a secret, unless the entry names it.
		for _, name := range slices.DeleteFunc(slices.Clone(passed), func(name string) bool { return !redact.Name(name) }) {
			env = env.With(name, document.NewString("$"+name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		env = env.With(name, document.NewString(set[name]))
	}
	if len(env.Children) > 0 {
		entry = entry.With(envKey, env)
	}
	return entry
}

// timeUnit is that of a number under "timeout".
func (c Client) timeUnit() time.Duration {
	if c == Zed || c == Hermes || c == Codex {
		return time.Second
	}
	return time.Millisecond
}

// ByPath tells a file's client from its name and folder. It returns "" if they
// do not say.
func ByPath(path string) Client {
	name, folder := filepath.Base(path), filepath.Base(filepath.Dir(path))
	switch extension := strings.ToLower(filepath.Ext(name)); {
	case extension == ".toml":
		return Codex
	case extension == ".yaml" || extension == ".yml":
		return Hermes
	case name == "claude_desktop_config.json":
		return ClaudeDesktop
	case name == ".mcp.json" || name == ".claude.json":
		return ClaudeCode
	case name == "mcp_config.json":
		return Windsurf
	case strings.TrimSuffix(name, extension) == "opencode":
		return OpenCode
	case folder == ".cursor" || folder == ".gemini" || folder == ".vscode" || folder == ".zed":
		return Client(folder[1:])
	}
	return ""
}

// byContent tells the client of a JSON file from the keys and variables in it.
func byContent(d *document.Document) Client {
	uses := func(keys ...string) bool {
		return slices.ContainsFunc(d.Root.Get("mcpServers").Members(), func(entry *document.Node) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return entry.Get(key).Given() })
		})
	}
	mentions := func(text string) bool { return strings.Contains(d.Text(), text) }
	switch {
	case d.Root.Get("context_servers").Given():
		return Zed
	case cmp.Or(d.Root.Get("servers"), d.Root.Get("mcp", "inputs")).Given():
		return VSCode
	case d.Root.Get("mcp").Given() && !d.Root.Get("mcpServers").Given():
		return OpenCode
	case uses("httpUrl", "includeTools", "excludeTools", "trust") || d.Root.Get("mcp").Given():
		return Gemini
	case uses("serverUrl") || mentions("${file:"):
		return Windsurf
	case uses("envFile") || mentions("${env:") || mentions("${workspaceFolder}") || mentions("${userHome}"):
		return Cursor
	}
	return ClaudeCode
}
