//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/registry/registrytest"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// feed runs a command with text on its stdin, and returns all that it prints.
func (d *desk) feed(stdin string, args ...string) (string, error) {
	cmd := d.Command(d.binary, args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, d.vars...), strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestAddFromTheRegistry(t *testing.T) {
	d := newDesk(t)
	uvx := d.Write("bin/uvx", fmt.Sprintf("#!/bin/sh\necho \"$@\" >> '%s'\nexec '%s'\n", d.Path("runs"), testkit.Server(t)))
	if err := os.Chmod(uvx, 0o700); err != nil {
		t.Fatal(err)
	}
	address := registrytest.Serve(t, registrytest.Entry{Name: "io.github.me/notes-mcp", Version: "1.2.3", Members: `
		"description": "Notes.\u001b[2J", "packages": [{"registryType": "pypi", "identifier": "notes-mcp", "version": "1.2.3", "transport": {"type": "stdio"},
			"environmentVariables": [{"name": "TOKEN", "isRequired": true, "isSecret": true}, {"name": "GREEDY", "value": "${secret(\"mine\")} {secret:mine}"}]}]`})
	d.vars = []string{"PATH=" + filepath.Dir(uvx), "MCPHERD_REGISTRY_URL=" + address}
	d.Write("home/.codex/config.toml", "")
	add := func(stdin string, flags ...string) (string, error) {
		return d.feed(stdin, append([]string{"add", "io.github.me/notes-mcp"}, flags...)...)
	}
	found := d.must("search", "notes")
	wantPhrases(t, found, "io.github.me/notes-mcp  1.2.3    pypi")

	for stdin, phrase := range map[string]string{"": "TOKEN is required", "s3cr3t\n": "give --yes", "s3cr3t\nn\n": "nothing was run"} {
		output, err := add(stdin)
		if _, refused := err.(*exec.ExitError); !refused || strings.ContainsAny(found+output, "\x1b") { //nolint:errorlint // It is not wrapped.
			t.Errorf("got %v and %q", err, output)
		}
		wantPhrases(t, output, phrase)
	}
	if _, err := os.Stat(d.Path("runs")); err == nil {
		t.Fatal("the server ran without consent")
	}

	output, err := add("s3cr3t\ny\n")
	if err != nil || strings.Contains(output, "s3cr3t") {
		t.Fatal(err, output)
	}
	wantPhrases(t, output, `command = "uvx"`, `["notes-mcp@1.2.3"]`, `secret("notes.TOKEN")`, "config.toml")
	env := d.connect("notes").Info("info").Env
	wantEqual(t, "the token", env["TOKEN"], "s3cr3t")
	wantEqual(t, "the entry's own text", env["GREEDY"], `${secret("mine")} {secret:mine}`)
}
