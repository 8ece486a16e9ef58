package install_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

func TestWhatTheClientMustStartItselfIsLeft(t *testing.T) {
	for _, c := range []struct {
		client    dialect.Client
		text, why string
	}{
		{dialect.Codex, "[mcp_servers.s]\ncommand = 'x'\nenvironment_id = 'devbox'\n", "environment_id"},
		{dialect.Codex, "[mcp_servers.s]\ncommand = 'x'\nenvironment_id = 'local'\n", ""},
		{dialect.Zed, `{"context_servers": {"s": {"command": "x", "remote": true}}}`, "remote"},
		{dialect.Zed, `{"context_servers": {"s": {"command": "x", "remote": false}}}`, ""},
		{dialect.Gemini, `{"tools": {"sandbox": "docker"}, "mcpServers": {"s": {"command": "x"}}}`, "tools.sandbox"},
		{dialect.Gemini, `{"tools": {"sandbox": {"enabled": true}}, "mcpServers": {"s": {"command": "x"}}}`, "tools.sandbox"},
		{dialect.Gemini, `{"tools": {"sandbox": false}, "mcpServers": {"s": {"command": "x"}}}`, ""},
		{dialect.VSCode, `{"servers": {"s": {"command": "node", "dev": {"debug": {"type": "node"}}}}}`, "dev"},
	} {
		o := installed(t, c.client, []byte(c.text))
		if left := o.Text() == c.text; left != (c.why != "") || !strings.Contains(o.stderr, c.why) {
			t.Errorf("%s: left: %t, because %s", c.text, left, o.stderr)
		}
	}
}

func TestVSCodesTildeIsStillExpanded(t *testing.T) {
	const text = `{"servers": {"s": {"command": "~/bin/x", "args": ["~", "~user", "a~/b"]}}}`
	o := installed(t, dialect.VSCode, []byte(text))
	env := o.Root.Get("servers", "s", "env")
	if env.Get("MCPHERD_COMMAND").Scalar() != "${userHome}/bin/x" || env.Get("MCPHERD_ARG_1").Scalar() != "${userHome}" || !strings.Contains(o.hcl, `"~user", "a~/b"]`) {
		t.Errorf("installed as\n%s\n%s", o.Text(), o.hcl)
	}
	if back, err := o.undo(o.Bytes()); back != text {
		t.Errorf("uninstalled as %s, %v", back, err)
	}
	if got := imported(t, dialect.VSCode, []byte(text)); !strings.Contains(got, `[env("`+dialect.HomeVariable()+`"), "~user"`) {
		t.Errorf("imported as\n%s", got)
	}
}

func TestGeminiOnWindowsKeepsAPercentEncodedSecretInItsArguments(t *testing.T) {
	const secret = "postgres://me:a%40b%21c@db/x"
	d, entries, _ := parse(dialect.Gemini, []byte(`{"mcpServers": {"s": {"command": "x", "args": ["`+secret+`"]}}}`))
	for system, stays := range map[string]bool{"windows": true, "linux": false} {
		plan := must(install.Planner{Binary: "mcpherd", OS: system, Config: &serverblock.File{}}.Plan(entries[0], false))
		changed, _, err := plan.Apply(d)
		if err != nil || slices.Contains(changed.Root.Get("mcpServers", "s", "args").Strings(), secret) != stays {
			t.Errorf("%s: got %s, %v", system, changed.Text(), err)
		}
	}
}

func TestAClaudeCodePluginsFile(t *testing.T) {
	source := dialect.Source{Client: dialect.ClaudeCode, Path: "/plugin/.mcp.json", Project: "/plugin"}
	file := textfile.File{}.WithSource(`{"db": {"command": "${CLAUDE_PLUGIN_ROOT}/db"}}`)
	entries := must(source.Entries(must(document.Parse(file, document.JSON))))
	if len(entries) != 1 || entries[0].Off != "" || entries[0].Project != "" {
		t.Fatalf("got %+v", entries)
	}
	got := must(serverblock.New(entries[0], serverblock.PolicyFor(entries[0], false))).Text("db", "db")
	if !strings.Contains(got, `env("CLAUDE_PLUGIN_ROOT", "`) {
		t.Errorf("imported as\n%s", got)
	}
}

func TestGeminisPercentVariablesAreImportedOnWindows(t *testing.T) {
	d, _, _ := parse(dialect.Gemini, []byte(`{"mcpServers": {"s": {"command": "x", "args": ["%A%"], "env": {"DATA": "%APPDATA%/5%"}}}}`))
	for system, want := range map[string]string{"windows": `"${env("APPDATA", "")}/5%"`, "linux": `"%APPDATA%/5%"`} {
		e := must(dialect.Source{Client: dialect.Gemini, OS: system}.Entries(d))[0]
		if got := must(serverblock.New(e, serverblock.PolicyFor(e, false))).Text("s", "s"); !strings.Contains(got, want) || !strings.Contains(got, `["%A%"]`) {
			t.Errorf("%s: got\n%s", system, got)
		}
	}
}

func TestImportKeepsPathsInTheWorkspace(t *testing.T) {
	got := imported(t, dialect.VSCode, []byte(`{"servers": {"s": {"command": "x", "cwd": "tools", "envFile": "${workspaceFolder}/.env"}}}`))
	if !strings.Contains(got, `"${workspace}/tools"`) || !strings.Contains(got, `"${workspace}/.env"`) {
		t.Errorf("got\n%s", got)
	}
}
