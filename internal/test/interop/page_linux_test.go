//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// A sight is what page.js saw in one window.
type sight struct {
	Text, Calls                string
	Mishaps                    []string
	Planted, Stops, Budgets    int
	Overflows, Dark, WantsDark bool
}

// lookAtThePage runs "mcpherd ui", and checks what must hold of any page.
func lookAtThePage(t *testing.T, env *testkit.Env, phrases ...string) (last sight) {
	t.Helper()
	printed := env.Write("address", "")
	ui := env.Start("sh", "-c", `exec "$0" ui --no-browser >"$1"`, testkit.Binary(t), printed)
	defer func() {
		if err := ui.Process.Signal(os.Interrupt); err != nil || ui.Wait() != 0 {
			t.Errorf("ui did not end well: %v", err)
		}
	}()
	var address []byte
	testkit.Eventually(t, "the page is served", func() bool {
		address, _ = os.ReadFile(printed)
		return strings.HasSuffix(string(address), "/\n")
	})
	// The script bounds each of its steps, and all of them may outlast [testkit.Patience].
	var failure strings.Builder
	browse := env.Command(program(t, "node"), local(t, "page.js"), program(t, "chromium"), strings.TrimSpace(string(address)))
	browse.Stderr = &failure
	output, err := browse.Output()
	if err != nil || strings.Count(string(output), "\n") != 2 {
		t.Fatalf("%v: %s%s", err, output, &failure)
	}
	for line := range strings.Lines(string(output)) {
		if err := json.Unmarshal([]byte(line), &last); err != nil {
			t.Fatal(err)
		}
		if len(last.Mishaps) > 0 || last.Planted > 0 || last.Overflows || last.Dark != last.WantsDark || strings.ContainsAny(last.Text+last.Calls, "\u202e\x1b") {
			t.Errorf("saw %+v", last)
		}
		for _, phrase := range phrases {
			if !strings.Contains(last.Text, phrase) {
				t.Errorf("%q is missing from:\n%s", phrase, last.Text)
			}
		}
	}
	return last
}

func TestThePageShowsHostileTextAsText(t *testing.T) {
	t.Parallel()
	const hostile = `"><img src=x onerror=alert(1)><b>`
	long := "\u202e" + strings.Repeat("W", 300)
	env, mcpherd := testkit.NewEnv(t), testkit.Binary(t)
	server := []string{testkit.Server(t), "-stderr", "</pre><script>alert(2)</script>\x1b[2J" + long}
	env.WriteConfig(`budget { memory = "1GiB" }` + stdioServer(hostile, server, ""))
	t.Cleanup(func() { env.Run(mcpherd, "stop") })

	client := env.Start(mcpherd, "connect", hostile)
	client.Result("initialize", object("protocolVersion", quote(legacy), "capabilities", "{}", "clientInfo", object("name", quote("client"+hostile+long))))
	client.CallTool("echo", "{}")
	client.TryTool("tool"+hostile+long, "{}")
	client.TryTool("crash", object("stderr", quote("Error: "+hostile)))
	client.CallTool("echo", "{}")
	testkit.Eventually(t, "the calls are on record", func() bool { return strings.Count(env.Run(mcpherd, "calls", "--json").Stdout, "\n") == 4 })

	seen := lookAtThePage(t, env, "Shared host", "ready", "client"+hostile, "tool"+hostile, "Error: "+hostile, "</pre><script>alert(2)</script>", "of 1 GiB")
	if seen.Stops != 1 || seen.Budgets != 1 || !strings.Contains(seen.Calls, "echo") || strings.Contains(seen.Text, "echo") {
		t.Errorf("saw %+v", seen)
	}

	client.CloseStdin()
	client.Wait()
	env.Run(mcpherd, "stop")
	if seen := lookAtThePage(t, env, "No shared host is running", "tool"+hostile, "alert(2)"); seen.Stops != 2 {
		t.Errorf("with no host, saw %+v", seen)
	}
}

func TestThePageOfANewUserHasNoBudget(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	env.WriteConfig("")
	if seen := lookAtThePage(t, env, "No shared host is running"); !strings.Contains(strings.Join(strings.Fields(seen.Text), " "), "0 B Given back") {
		t.Errorf("saw %q", seen.Text)
	}
}
