package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// toolsOfANewHost lists all servers as one, and closes the host again.
func (f *fixture) toolsOfANewHost(servers ...*server) []string {
	h := f.hub(servers...)
	defer h.Close()
	return h.stdio("").legacy("").ToolNames()
}

func TestFiftyServersAreListedWithNoneStarted(t *testing.T) {
	f := newFixture(t)
	var servers []*server
	for i := range 50 {
		servers = append(servers, f.server(fmt.Sprint("s", i), "-tools", "echo"))
		if i%5 == 4 {
			f.toolsOfANewHost(servers...) // A few at a time, to spare a small machine.
		}
	}
	wantEqual(t, "tools", len(f.toolsOfANewHost(servers...)), 50)
	for _, s := range servers {
		wantEqual(t, "starts of "+s.name, s.Count(testserver.Started), 1)
	}
}

func TestDamagedCatalogueIsRebuilt(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-tools", "echo")
	f.toolsOfANewHost(s)
	files, _ := filepath.Glob(filepath.Join(f.StateDir, "catalog", "*.json"))
	if len(files) != 1 {
		t.Fatalf("the catalogue holds %q, want one file", files)
	}
	if err := os.Truncate(files[0], 100); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		wantEqual(t, "the tools", fmt.Sprint(f.toolsOfANewHost(s)), "[s__echo]")
		wantEqual(t, "starts", s.Count(testserver.Started), 2)
	}
}

func TestServerThatNowHangsIsListedFromTheCatalogue(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-tools", "echo", "-flag-file", f.Path("flags"))
	f.toolsOfANewHost(s)
	f.Write("flags", "-on\ninitialize=hang\n")
	client := f.hub(s).stdio("").legacy("")
	client.BeginTool("s__echo", "")
	s.AwaitReceived("initialize", 2)
	wantEqual(t, "the tools", fmt.Sprint(client.ToolNames()), "[s__echo]")
}

func TestNextStartCorrectsTheCatalogue(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-tools", "echo", "-flag-file", f.Path("flags"))
	f.toolsOfANewHost(s)
	f.Write("flags", "-generate\n1\n")
	client := f.hub(s).stdio("s").legacy("")
	wantEqual(t, "the old tools", fmt.Sprint(client.ToolNames()), "[echo]")
	client.CallTool("echo", "")
	client.AwaitMethod("notifications/tools/list_changed")
	wantEqual(t, "the new tools", fmt.Sprint(client.ToolNames()), "[echo tool_0]")
}

func TestFailureToListToolsIsNotRemembered(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-tools", "echo", "-flag-file", f.Write("flags", "-on\ntools/list=error\n"))
	h := f.hub(s)
	client := h.stdio("").legacy("")
	wantEqual(t, "tools", len(client.ToolNames()), 0)
	client.Result("resources/list", "") // This fetches a list, and so could save them all.
	_ = h.Close()

	f.Write("flags", "")
	wantEqual(t, "the tools", fmt.Sprint(f.toolsOfANewHost(s)), "[s__echo]")
}

func TestSessionsByTheHundredStartNothing(t *testing.T) {
	f := newFixture(t)
	s := f.server("s", "-tools", "echo")
	s.serverHCL = `scope = "session"`
	f.toolsOfANewHost(s)
	h := f.hub(s)
	for range 100 {
		client := h.http("s").legacy("")
		wantEqual(t, "the tools", fmt.Sprint(client.ToolNames()), "[echo]")
		client.leave()
	}
	wantEqual(t, "starts", s.Count(testserver.Started), 1)
}
