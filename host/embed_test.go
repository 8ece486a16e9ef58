//go:build linux

package host_test

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func TestTwoHostsLiveInOneProcessAndCloseLeavesNothing(t *testing.T) {
	env := testkit.NewEnv(t)
	journal := env.Journal("server")
	cfg := &config.Config{Servers: []config.Server{serverWithHelper(t, journal)}}
	env.Apply()
	before := takeBaseline(t)

	var hosts [2]*host.Host
	var clients [2]*testkit.Client
	for i := range hosts {
		h, err := host.New(cfg, host.Options{})
		if err != nil {
			t.Fatal(err)
		}
		ours, theirs := net.Pipe()
		go func() { _ = h.Serve(t.Context(), theirs, theirs, host.Client{Server: cfg.Servers[0].Label}) }()
		hosts[i], clients[i] = h, testkit.NewClient(t, ours, ours)
		clients[i].Initialize("")
	}
	first, second := testkit.Find(t, clients[0].Info("info").PID), testkit.Find(t, clients[1].Info("info").PID)

	if err := hosts[0].Close(); err != nil || first.Alive() {
		t.Errorf("Close returned %v, and its server is alive: %t", err, first.Alive())
	}
	if pid := clients[1].Info("info").PID; pid != second.PID || journal.Count(testserver.Started) != 2 {
		t.Errorf("the other host's server was %d, and is now %d", second.PID, pid)
	}
	if err := hosts[1].Close(); err != nil {
		t.Error(err)
	}
	before.awaitReturn(t, env)
}

func TestCheckRefusesAServersRequests(t *testing.T) {
	testkit.NewEnv(t).Apply()
	// cat sends the host's own requests back to it.
	h, err := host.New(&config.Config{Servers: []config.Server{{Label: "mirror", Transport: config.Stdio{Command: "cat"}}}}, host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	if _, err := h.Check(t.Context(), host.Client{Server: "mirror"}); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("got %v", err)
	}
}

func TestTheLibraryLeavesSignalsAndOrphansToItsProgram(t *testing.T) {
	imports, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil || strings.Contains(string(imports), "os/signal") {
		t.Errorf("a package of the host imports os/signal (%v):\n%s", err, imports)
	}
	h, err := host.New(&config.Config{}, host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	var subreaper int32
	if err := unix.Prctl(unix.PR_GET_CHILD_SUBREAPER, uintptr(unsafe.Pointer(&subreaper)), 0, 0, 0); err != nil || subreaper != 0 {
		t.Errorf("subreaper is %d (%v)", subreaper, err)
	}
}

func TestAPluginThatReachesNewFailsAtOnce(t *testing.T) {
	t.Setenv("MCPHERD_PLUGIN", "transport")
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"program", "transport", config.StdioWatchdog}
	if _, err := host.New(&config.Config{}, host.Options{}); err == nil || !strings.Contains(err.Error(), "ServeIfPlugin") {
		t.Errorf("got %v", err)
	}
}
