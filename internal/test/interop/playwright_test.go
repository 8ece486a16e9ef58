//go:build interop

package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// offline keeps Chromium from reaching anything but loopback.
const offline = `{"browser":{"launchOptions":{"args":[
	"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
	"--disable-component-update", "--disable-sync", "--no-proxy-server",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
]}}}`

func playwright(t *testing.T, env *testkit.Env) []string {
	t.Helper()
	command := installed(t, "playwright-mcp", "--headless", "--isolated",
		"--executable-path", program(t, "chromium"), "--config", env.Write("playwright.json", offline))
	if os.Geteuid() == 0 {
		command = append(command, "--no-sandbox")
	}
	return command
}

// openPage has the browser open a new page, and calls during while that loads:
// with a call in flight, the server cannot be idle.
func openPage(t *testing.T, s *session, title string, during func()) {
	t.Helper()
	var requested atomic.Bool
	proceed := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requested.Store(true)
		<-proceed
		fmt.Fprintf(w, "<!doctype html><title>%s</title><link rel=icon href=data:,>", title)
	}))
	defer site.Close()
	release := sync.OnceFunc(func() { close(proceed) })
	defer release()

	id := s.BeginTool("browser_navigate", object("url", quote(site.URL)))
	testkit.Eventually(t, "the browser asks for the page", func() bool { return requested.Load() || answered(s, id) })
	during()
	release()
	if response := s.AwaitResponse(id); s.host.Alive() {
		contains(t, response.Raw, "Page Title: "+title)
	}
}

func answered(s *session, id []byte) bool {
	for _, m := range s.Unclaimed() {
		if m.IsResponse() && slices.Equal(m.ID, id) {
			return true
		}
	}
	return false
}

func TestPlaywrightIdlesWakesAndLeavesNothing(t *testing.T) {
	env := testkit.NewEnv(t)
	s := connect(t, env, env.Dir, viaRun(t, playwright(t, env), "--idle-timeout", "2s"))
	browserRuns := func() {
		running := env.Processes()
		if !slices.ContainsFunc(running, func(p testkit.Process) bool {
			return strings.Contains(strings.Join(p.Args(), " "), "--type=zygote")
		}) {
			t.Errorf("Chromium is not among %v", running)
		}
	}

	openPage(t, s, "first", browserRuns)
	env.AwaitNoProcesses(s.Process, s.host)
	if !slices.Contains(s.ToolNames(), "browser_navigate") {
		t.Error("the tools went with the server")
	}
	if running := env.Survivors(0, s.Process, s.host); len(running) > 0 {
		t.Errorf("listing the tools started %v", running)
	}
	openPage(t, s, "second", browserRuns)

	openPage(t, s, "third", func() {
		browserRuns()
		if err := s.host.Signal(os.Kill); err != nil {
			t.Fatal(err)
		}
		if left := env.Survivors(4*time.Second, s.Process); len(left) > 0 {
			t.Errorf("4 s after the host was killed: %v", left)
		}
	})
}
