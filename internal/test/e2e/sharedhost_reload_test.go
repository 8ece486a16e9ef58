//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// writeUnwatched changes the configuration through a hard link in another folder,
// of which the host's watch hears nothing.
func (d *desk) writeUnwatched(hcl string) {
	d.t.Helper()
	if err := os.Link(d.Config, d.Path("home", "link.hcl")); err != nil {
		d.t.Fatal(err)
	}
	d.Write("home/link.hcl", hcl)
}

// rename puts a file in the configuration's place, as editors do.
func (d *desk) rename(path string) {
	d.t.Helper()
	if err := os.Rename(path, d.Config); err != nil {
		d.t.Fatal(err)
	}
}

func TestReloadRestartsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	for name, reload := range map[string]func(d *desk, hcl string){
		"command": func(d *desk, hcl string) {
			d.writeUnwatched(hcl)
			wantPhrases(d.t, d.must("reload"), "Reloaded")
		},
		"SIGHUP": func(d *desk, hcl string) {
			d.writeUnwatched(hcl)
			deliver(d.t, syscall.SIGHUP, d.sharedHost())
		},
		"write":  func(d *desk, hcl string) { d.WriteConfig(hcl) },
		"rename": func(d *desk, hcl string) { d.rename(d.Write("saved", hcl)) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			// A successor that came before the old tree had gone would not get the lock.
			same, changed := d.server("same"), d.server("changed", "-helper", "detach,lock="+d.Path("lock"))
			d.configure(same, changed, d.server("removed"))
			client := d.connect("")
			kept, old, removed := serverOf(t, client, "same__info"), serverOf(t, client, "changed__info"), serverOf(t, client, "removed__info")
			call := client.BeginTool("changed__wait", `{"file":"done"}`)
			changed.AwaitReceived(mcp.CallTool, 2)
			client.CallTool("same__wait", `{"ms":300}`) // The host's first look at its file is over.

			changed.transportHCL = `env = { EDITION = "2" }`
			reload(d, blocksOf(same, changed, d.server("added")))
			client.AwaitMethod(mcp.Tools.Changed())
			next := client.BeginTool("changed__echo", "{}")
			awaitGone(t, removed)
			wantEqual(t, "the added server", client.Info("added__info").Name, "added")
			wantEqual(t, "starts while the old one has a call", changed.Count(testserver.Started), 1)

			d.Write("project/done", "")
			wantEqual(t, "the call in flight", testkit.Text(client.AwaitResponse(call).Result), "done")
			wantEqual(t, "the call that waited", testkit.Text(client.AwaitResponse(next).Result), "{}")
			wantGone(t, old)
			wantEqual(t, "the new setting", client.Info("changed__info").Env["EDITION"], "2")
			wantEqual(t, "starts", changed.Count(testserver.Started), 2)
			wantEqual(t, "the unchanged server", client.Info("same__info").PID, kept.PID)
			wantEqual(t, "the removed one is listed", slices.Contains(client.ToolNames(), "removed__echo"), false)
		})
	}
}

func TestTypoChangesNothing(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	client.ToolNames()
	server := serverOf(t, client, "info")

	d.WriteConfig(s.block() + "sever {}\n")
	testkit.Eventually(t, "the refusal", func() bool { return d.status().Host.ConfigError != "" })
	d.refuses([]string{"reload"}, "nothing was changed", "sever")
	d.refuses([]string{"connect", "new"}, `"new"`, "sever")
	wantPhrases(t, d.must("status"), "refused", "sever")
	late := d.connect("s")
	testkit.Eventually(t, "a new client is warned", func() bool { return strings.Contains(late.Stderr(), "sever") })

	d.configure(s)
	testkit.Eventually(t, "the mended file", func() bool { return d.status().Host.ConfigError == "" })
	wantEqual(t, "the server", client.Info("info").PID, server.PID)
	wantEqual(t, "a change was announced", hasHeard(client, mcp.Tools.Changed()), false)
}

func TestReloadStopsAChangedServerThatHasNoClient(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	server := serverOf(t, client, "info")
	client.CloseStdin()
	testkit.Eventually(t, "the client has left", func() bool { return d.status().Host.Clients == 0 })
	d.must("reload")
	wantAlive(t, server)

	s.serverHCL = `protocol = "legacy"`
	d.configure(s)
	awaitGone(t, server)
}

func TestReloadSaysThatANewListenerNeedsARestart(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	d.start("serve")
	testkit.Eventually(t, "the host", func() bool { return d.status().Running })
	wantEqual(t, "the notes on no change", d.mcpherd("reload").Stderr, "")

	d.WriteConfig(s.block() + "listener {}\n")
	wantPhrases(t, d.mcpherd("reload").Stderr, "once the host is restarted")
	d.must("stop")
}

func TestLinkToTheFileMayBePointedElsewhere(t *testing.T) {
	d := newDesk(t)
	link := func(tools string) {
		target := d.Write("store/"+tools+"/config.hcl", d.server("s", "-tools", tools).block())
		if err := os.Symlink(target, d.Path("link")); err != nil {
			t.Fatal(err)
		}
		d.rename(d.Path("link"))
	}
	link("first")
	client := d.connect("s")
	client.ToolNames()
	host := d.sharedHost()

	link("second")
	client.AwaitMethod(mcp.Tools.Changed())
	wantEqual(t, "the tools", fmt.Sprint(client.ToolNames()), "[second]")
	wantEqual(t, "the host", d.status().Host.Process.PID, host.PID)
}

func TestWordOfAReloadComesFromTheNewServer(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	d.configure(s)
	client := d.connect("s")
	client.CallTool("echo", "{}")
	call := client.BeginTool("wait", `{"file":"done"}`)
	s.AwaitReceived(mcp.CallTool, 2)
	s.serverHCL = `protocol = "legacy"`
	d.configure(s)
	d.must("reload")

	d.Write("project/done", "")
	wantEqual(t, "the old server's word", restartReason(client.AwaitResponse(call).Result), "")
	wantEqual(t, "the new server's word", restartReason(client.CallTool("echo", "{}")), "reload")
}
