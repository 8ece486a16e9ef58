package configfile_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
)

func transport(name, body string) string {
	return fmt.Sprintf("plugin \"ws\" { command = \"ws\" }\nserver \"s\" {\ntransport %q {\n%s\n}\n}\n", name, body)
}

func settings(t *testing.T, c *config.Config, vars map[string]string) string {
	t.Helper()
	raw, err := c.Servers[0].Transport.Settings(environment(vars))
	if err != nil {
		return "error: " + err.Error()
	}
	return string(raw)
}

func TestSettings(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	client := map[string]string{"A": "a", "EMPTY": "", "N": "8", "HOME": home, "USERPROFILE": home}
	path := func(elem ...string) string { return strconv.Quote(filepath.Join(elem...)) }
	for _, test := range []struct{ name, body, want string }{
		{"stdio-direct", "command = \"npx\"\nargs = [1.5, true, null, \"$${x}\"]\ncwd = null", `{"args":["1.5","true","${x}"],"command":"npx"}`},
		{"stdio-direct", "command = \"bin/x\"\ncwd = \"sub\"", `{"command":` + path(dir, "bin", "x") + `,"cwd":` + path(dir, "sub") + `}`},
		{"stdio-direct", `command = "~/x"`, `{"command":` + path(home, "x") + `}`},
		{"stdio-direct", `command = "./${env("A")}"`, `{"command":` + path(dir, "a") + `}`},
		{"stdio-direct", "command = \"x\"\nargs = env(\"A\") == \"a\" ? [\"y\"] : []", `{"args":["y"],"command":"x"}`},
		{"http", "url = \"u\"\nheaders = { z = 1, a = env(\"NOPE\", null), m = env(\"EMPTY\", \"d\") }", `{"headers":{"m":"","z":"1"},"url":"u"}`},
		{"http", `url = env("A", env("NOPE"))`, `{"url":"a"}`},
		{"http", `url = env("NOPE", env("A"))`, `{"url":"a"}`},
		{"http", `url = env("SECRET", 80)`, `{"url":"80"}`},
		{"ws", "port = env(\"N\")\nlogin { user = env(\"A\") }", `{"login":{"user":"a"},"port":8}`},
		{"ws", "port = 9007199254740993", `{"port":9007199254740993}`},
		{"ws", "", `{}`},
	} {
		assertEqual(t, settings(t, mustLoad(t, dir, transport(test.name, test.body)), client), test.want)
	}
}

func TestSettingsErrors(t *testing.T) {
	for _, test := range []struct{ name, body, want string }{
		{"http", `url = "x${env("TOKEN")}"`, "config.hcl:4: url: environment variable TOKEN is not set"},
		{"http", `url = env("ONE", env("TWO"))`, "ONE is not set, and environment variable TWO is not set"},
		{"http", `url = env("NOPE", null)`, "url (the server's MCP endpoint) is required"},
		{"stdio-direct", `command = "~/x"`, "is not set"},
		{"ws", `port = env("SECRET")`, "port must be a number"},
		{"ws", `port = env("HUGE")`, "port must be a number"},
	} {
		c := mustLoad(t, t.TempDir(), transport(test.name, test.body))
		got := settings(t, c, map[string]string{"SECRET": secret, "HUGE": "1e999999999"})
		if !strings.Contains(got, test.want) || strings.Contains(got, secret) {
			t.Errorf("%s: got %s", test.body, got)
		}
	}
}

func TestEachClientGetsItsOwnSettings(t *testing.T) {
	c := mustLoad(t, t.TempDir(), transport("http", `url = "u/${env("ID")}"`))
	var clients sync.WaitGroup
	for i := range 50 {
		clients.Go(func() {
			assertEqual(t, settings(t, c, map[string]string{"ID": strconv.Itoa(i)}), fmt.Sprintf(`{"url":"u/%d"}`, i))
		})
	}
	clients.Wait()
}

func TestFixedSettingsCostOneCopy(t *testing.T) {
	fixed := mustLoad(t, t.TempDir(), transport("http", `url = "u"`)).Servers[0].Transport
	raw, _ := fixed.Settings(nil)
	clear(raw)
	assertEqual(t, testing.AllocsPerRun(100, func() { raw, _ = fixed.Settings(nil) }), 1)
	assertEqual(t, string(raw), `{"url":"u"}`)
}
