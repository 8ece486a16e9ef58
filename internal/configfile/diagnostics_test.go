package configfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

func server(body string) string { return "server \"s\" {\n" + body + stdio + "}\n" }

func args(value string) string { return transport("stdio-direct", "command = \"x\"\nargs = "+value) }

var mistakes = []struct{ text, want string }{
	{server(`idle_timeout = 1`), "belongs in a lifecycle block"},
	{server(`command = "x"`), `belongs in a transport "stdio-watchdog" block`},
	{server(`timout = 1`), `Did you mean "timeout"?`},
	{server(`lifecycle { idleTimeout = 1 }`), `Did you mean "idle_timeout"?`},
	{server(`lifecycle = {}`), "no equals sign"},
	{server(`disabled = true`), "enabled = false"},
	{server(`scope = "sesion"`), `Did you mean "session"?`},
	{server(`scope = global`), "needs quotes"},
	{server(`scope = env("SECRET")`), "scope must be"},
	{server(`timeout = env("SECRET")`), "not a duration"},
	{server(`enabled = env("SECRET")`), "true or false"},
	{server(`name = "${env("SECRET")}/"`), "slash"},
	{server(`name = env(env("SECRET"))`), "plain text"},
	{server(`timeout = 0`), "cannot be turned off"},
	{server(`keepalive_interval = -1`), "negative"},
	{server(`max_concurrent_calls = 1.5`), "whole number"},
	{server(`max_message_size = "2GiB"`), "1GiB"},
	{server(`workspaces = [""]`), "empty path"},
	{server(stdio), "Duplicate transport block"},
	{server("") + server(""), `two servers have the label "s"`},
	{server(`name = "t"`) + `server "t" {` + stdio + "}", "same name"},
	{`server "s" {}`, "Missing transport"},
	{`server "a/b" {` + stdio + "}", "slash"},
	{"server \"a\x1b[2J\" {" + stdio + "}", "control"},
	{`defaults { name = "x" }`, "belongs directly in a server block"},
	{`defaults { timeout = env("NOPE") }`, "NOPE is not set"},
	{`listener { token = env("NOPE") }`, "NOPE is not set"},
	{`listener { address = "7717" }`, "host and a port"},
	{"listener {\naddress = \":80\"\nauth = \"none\"\n}", "loopback"},
	{`listener { tls_key = "k" }`, "needs a tls_cert"},
	{`listener { allowed_origins = ["https://a.test/"] }`, "final slash"},
	{`plugin "p" {}`, "command is required"},
	{`plugin "http" { command = "x" }`, "built-in"},
	{"plugin \"p\" { command = \"broken\" }\n" + transport("p", ""), "it exited"},
	{transport("htp", ""), `Did you mean "http"?`},
	{transport("stdio-direct", ""), "command (the program to run) is required"},
	{transport("stdio-direct", `command = ["npx", "x"]`), "arguments go in args"},
	{transport("http", "url = \"u\"\nheaders {}"), "with an equals sign"},
	{transport("http", "url = \"u\"\nheaders = { a = 1, \"a\" = 2 }"), "Duplicate key"},
	{transport("http", "url = \"u\"\nheaders = { a = [env(\"A\")] }"), "map of strings"},
	{transport("ws", "login {}"), "user is required"},
	{args(`env("A")`), "list of strings"},
	{args(`["${TOKEN}"]`), `env("TOKEN")`},
	{args(`[file("x")]`), "only functions are env and secret"},
	{args(`[secret(env("X"))]`), "name as plain text"},
	{args(`[secret("a b")]`), "name must be ASCII letters"},
	{args(`[workspace.name]`), "Text needs quotes"},
	{`listener { token = secret("T") }`, "Only a transport block can use secret"},
	{`listener { address = "${workspace}:1" }`, "only a transport block can use it"},
	{`secret "T" {}`, "command is required"},
	{"profile \"p\" {}\nprofile \"p\" {}", "taken by another profile"},
	{"defaults {\ntools { read_only = true }\n}", "belongs in a profile's tools block"},

	{args(`["C:\Users\me"]`), "forward slashes"},
	{args(`["C:\temp"]`), "forward slashes"},
	{transport("stdio-direct", `command = "bin\node"`), "forward slashes"},
	{args(`[“-y”]`), "curly quotes"},
	{server("timeout\u00A0= 1"), "no-break"},
	{server("\x1b[32mtimeout = 1"), "colour codes"},
	{"// mine\n{\"mcpServers\": {}}", "looks like JSON"},
	{"[mcp_servers.x]\n", "looks like TOML"},

	{args(`[for a in [1] : a]`), "Loops"},
	{args(`["%{for a in [1]}x%{endfor}"]`), "Loops"},
	{args(`[1e999999999]`), "out of range"},
	{args(`["1e999999999" + 0]`), "Arithmetic on text"},
	{args("[" + strings.Repeat("1,", 1001) + "]"), "Too many items"},
	{args(strings.Repeat("[", 5000)), "too deep"},
	{args(strings.Repeat(`"${`, 5000)), "too deep"},
	{strings.Repeat("b{\na}\n", 20_001), "too complex"},
	{args(strings.Repeat("!", 5000)), "too long"},
	{args("(" + strings.Repeat("1+\n", 5000)), "too long"},
	{args(`"` + strings.Repeat("%{if true}", 5000)), "too long"},
}

func TestMistakes(t *testing.T) {
	for _, test := range mistakes {
		c, diags := load(t, test.text)
		got := printed(t, diags)
		if c != nil || len(diags) != 1 || !strings.Contains(got, test.want) || !strings.Contains(got, "config.hcl:") {
			t.Errorf("want one error with %q and a line, got:\n%s", test.want, got)
		}
		if strings.Contains(got, secret) || strings.Contains(got, "\x1b") {
			t.Errorf("a secret or an escape is in %q", got)
		}
	}
}

func TestAllMistakesAtOnceInOrder(t *testing.T) {
	_, diags := load(t, `server "a" {
  transport "http" { uri = "u" }
  scope = 1
  lifecycle { idle_timeout = "x" }
}
listener { auth = "basic" }
sever "b" {}`)
	var lines []int
	for _, diag := range diags {
		lines = append(lines, diag.Subject.Start.Line)
	}
	assertEqual(t, lines, []int{2, 2, 3, 4, 6, 7})
}

func TestOutputIsAsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	assertEqual(t, err, nil)
	t.Chdir(t.TempDir())
	_, diags := loadIn(t, ".", server(`  idle_timeout = "15m"`), options)
	if got := printed(t, diags); !strings.Contains(string(manual), "```\n"+strings.TrimSpace(got)+"\n```") {
		t.Errorf("the manual does not show:\n%s", got)
	}
}

func TestEmptyFileIsAWarning(t *testing.T) {
	c, diags := load(t, "")
	assertEqual(t, c != nil && strings.HasPrefix(printed(t, diags), "Warning: No servers"), true)
}

func TestFileSizeLimit(t *testing.T) {
	_, diags := load(t, strings.Repeat("\n", 1<<20+1))
	assertEqual(t, strings.Contains(printed(t, diags), "too large"), true)
}

func FuzzLoad(f *testing.F) {
	f.Add(args(`["~", env("A", null), 2 * 3, true ? "a" : "b"]`))
	for _, test := range mistakes {
		if len(test.text) < 500 {
			f.Add(test.text)
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		c, diags := loadIn(t, dir, text, options)
		if out := printed(t, diags); strings.ContainsAny(out, "\x1b\r\u009b") || (c == nil) != diags.HasErrors() {
			t.Fatalf("got %v with %q", c, out)
		}
		if c == nil {
			return
		}
		assertEqual(t, configfile.Validate(c), nil)
		for _, s := range c.Servers {
			one := &config.Config{Servers: []config.Server{s}}
			assertEqual(t, settings(t, one, nil), settings(t, one, nil))
		}
	})
}
