package locate_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/locate"
)

func TestUserFiles(t *testing.T) {
	for _, c := range []struct {
		system, variable string
		client           dialect.Client
		path             string
	}{
		{"darwin", "", dialect.ClaudeDesktop, "Library/Application Support/Claude/claude_desktop_config.json"},
		{"windows", "", dialect.ClaudeDesktop, "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"},
		{"windows", "APPDATA", dialect.VSCode, "moved/Code/User/profiles/-1a/mcp.json"},
		{"linux", "CLAUDE_CONFIG_DIR", dialect.ClaudeCode, "moved/.claude.json"},
		{"linux", "XDG_CONFIG_HOME", dialect.OpenCode, "moved/opencode/opencode.jsonc"},
		{"darwin", "", dialect.Zed, ".config/zed/settings.json"},
		{"darwin", "XDG_CONFIG_HOME", dialect.Zed, ".config/zed/settings.json"},
		{"linux", "", dialect.OpenCode, ".config/opencode/config.json"},
		{"linux", "", dialect.Windsurf, ".config/devin/mcp_config.json"},
		{"windows", "LOCALAPPDATA", dialect.Hermes, "moved/hermes/config.yaml"},
		{"linux", "", dialect.Cursor, ".cursor/mcp.json"},
		{"linux", "", dialect.Windsurf, ".codeium/windsurf/mcp_config.json"},
		{"linux", "", dialect.Hermes, ".hermes/config.yaml"},
	} {
		home := t.TempDir()
		path := filepath.Join(home, c.path)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal("cannot write", path)
		}
		machine := locate.Machine{OS: c.system, Home: home, Env: []string{c.variable + "=" + filepath.Join(home, "moved")}}
		found := slices.Concat(machine.User(c.client), machine.Project(c.client, home))
		if len(found) != 1 || found[0].Path != path || found[0].Project != "" || machine.Named("", path).Client != c.client {
			t.Errorf("%s on %s: found %+v", c.client, c.system, found)
		}
	}
}

func TestOnlyTheDefaultConfigurationGoesUnnamed(t *testing.T) {
	home := t.TempDir()
	usual := filepath.Join(home, ".config", "mcpherd", "config.hcl")
	for _, c := range []struct {
		variable, binary, path string
		want                   bool
	}{
		{"", "/bin/mcpherd", usual, true},
		{"", "/bin/herd", usual, false},
		{"", "/bin/mcpherd", filepath.Join(home, "other.hcl"), false},
		{"MCPHERD_CONFIG=other.hcl", "/bin/mcpherd", usual, false},
		{"XDG_CONFIG_HOME=" + home, "/bin/mcpherd", filepath.Join(home, "mcpherd", "config.hcl"), false},
	} {
		machine := locate.Machine{OS: "linux", Home: home, Env: []string{c.variable}}
		if got := machine.FindsConfig(c.binary, c.path); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
