//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/record"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// calls returns "server/tool:outcome" for each, and the calls themselves.
func (d *desk) calls(args ...string) (string, []record.Call) {
	d.t.Helper()
	var brief []string
	var calls []record.Call
	for line := range strings.Lines(d.must(append([]string{"calls", "--json"}, args...)...)) {
		var c record.Call
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			d.t.Fatal(err)
		}
		brief, calls = append(brief, c.Server+"/"+c.Tool+":"+c.Outcome), append(calls, c)
	}
	return strings.Join(brief, " "), calls
}

func TestCallsOfEveryHostOutliveIt(t *testing.T) {
	d := newDesk(t)
	d.configure(d.server("s"))
	wantPhrases(t, d.mcpherd("calls").Stderr, "No such calls")
	followed := d.follow("calls", "--follow")
	d.must("call", "s", "echo", `{"a":"private"}`)

	shared := d.connect("")
	shared.CallTool("s__echo", `{"a":"private"}`)
	followed(`testkit \(pid \d+\) +s +echo .* ok +\S+/project\n`)
	shared.TryTool("s__raw", `{"result":{"content":[],"x":"`+strings.Repeat("private", 20_000)+`","isError":true}}`)
	shared.TryTool("nobody\u202e\u009b", "{}")
	shared.TryTool("s__crash", `{"stderr":"private"}`)
	d.must("stop")

	run := d.run(d.server("r"))
	run.Initialize("")
	run.CallTool("echo", "{}")
	followed(`r +echo`)
	run.Kill()

	brief, calls := d.calls()
	wantEqual(t, "the calls", brief, "s/echo:ok s/echo:ok s/raw:error /nobody\u202e\u009b:failed s/crash:failed r/echo:ok")
	if c := calls[2]; c.Client != "testkit" || c.ClientPID != os.Getpid() || c.RequestBytes < 140_000 || c.ResponseBytes < 140_000 || c.Milliseconds <= 0 {
		t.Errorf("got %+v", c)
	}
	for args, want := range map[string]int{
		"r": 1, calls[1].Instance: 3, "--failed": 3, "s --failed": 2, "--client TESTK": 5, "--client " + strconv.Itoa(os.Getpid()+1): 0,
		"--since 1h": 6, "--since 2999-01-01": 0, "-n 2": 2,
	} {
		_, calls := d.calls(strings.Fields(args)...)
		wantEqual(t, args, len(calls), want)
	}
	wantMatch(t, d.must("calls", "--summary"), `^s +echo +2 +0 `, `^s +crash +1 +1 `)
	for _, text := range []string{d.must("calls"), d.must("calls", "--json")} {
		if strings.Contains(text, "private") || strings.ContainsAny(text, "\u202e\u009b") {
			t.Errorf("too much shows in:\n%s", text)
		}
	}
}

func TestTheRecordCanBeTurnedOff(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	run := d.run(s, "--no-record")
	run.Initialize("")
	run.CallTool("echo", "{}")
	run.CloseStdin()
	run.Wait()

	d.configure(s)
	client := d.connect("s")
	client.Info("info")
	d.WriteConfig("record { enabled = false }\n" + s.block())
	d.must("reload")
	client.CallTool("echo", "{}")
	d.must("stop")
	brief, _ := d.calls()
	wantEqual(t, "the calls", brief, "s/info:ok")
}

func TestToolsShowsTheirCostAndUse(t *testing.T) {
	d := newDesk(t)
	a, b := d.server("a", "-tools", "echo,info,wait"), d.server("b", "-tools", "echo")
	a.serverHCL = `tools { exclude = ["wait", "delet_*"] }`
	d.configure(a, b)
	d.must("call", "a", "echo")

	for range 2 { // With a host of its own, and then with the shared one.
		outcome := d.mcpherd("tools")
		wantMatch(t, outcome.Stdout, `^a +echo +\d+ +1\b`, `^a +info +\d+ +0\b`, `^a +2 +\d+ +\d+ +1 +\d+$`, `^in all +3 +\d+ +\d+ +2 +\d+$`)
		wantEqual(t, "the warnings", outcome.Stderr, `Warning: server "a": "delet_*" in exclude matches no tool`+"\n")
		d.connect("a")
	}
	var reports []struct {
		Tools                []json.RawMessage
		Count, Bytes, Tokens int
		Unused               []string
	}
	if err := json.Unmarshal([]byte(d.must("tools", "a", "--unused", "--json")), &reports); err != nil {
		t.Fatal(err)
	}
	compact, _ := json.Marshal(reports[0].Tools[0])
	if r := reports[0]; r.Count != 1 || fmt.Sprint(r.Unused) != "[info]" || r.Bytes != len(compact) || r.Tokens < 1 || r.Tokens > r.Bytes/3 {
		t.Errorf("got %+v for %s", r, compact)
	}
}

func TestStatusNamesClientsAndSteersByID(t *testing.T) {
	d := newDesk(t)
	s := d.server("s")
	s.transportHCL, s.serverHCL = `env = { GREETING = "hello" }`, lifecycle(`idle_timeout = "1h"`)
	d.configure(s)
	variables := func(server string) string {
		return string(rawjson.Value(d.must("status", server, "--env", "--json")).Get("servers"))
	}
	wantPhrases(t, variables("s"), `"GREETING"`, `"PATH"`)
	d.refuses([]string{"status", "nothing"}, "no such server")

	d.vars = []string{"ONLY_RUN=value"}
	clients := []*testkit.Peer{d.connectIn("a", "s"), d.connectIn("b", "s"), d.run(d.server("r"))}
	clients[2].Initialize("")
	var servers []testkit.Process
	for i, client := range clients {
		client.CallTool("log", fmt.Sprintf(`{"stderr":"I am number %d"}`, i))
		servers = append(servers, serverOf(t, client, "info"))
	}
	all := d.status().Servers
	wantMatch(t, d.must("status"), `up \S+ 1 client,`, "^Under `run`", `^r +ready +1 `, fmt.Sprintf(`^  %s for testkit \(pid %d\)$`, all[2].ID, os.Getpid()))
	wantEqual(t, "a shared server has the client's variable", strings.Contains(variables(all[0].ID), "ONLY_RUN"), false)
	wantEqual(t, "one under run has it", strings.Contains(variables("r"), `"ONLY_RUN"`), true)

	d.must("stop", all[1].ID)
	d.must("restart", all[2].ID)
	wantEqual(t, "alive", fmt.Sprint(servers[0].Alive(), servers[1].Alive(), servers[2].Alive()), "true false false")
	wantEqual(t, "the state under run", d.status().Servers[2].State, "ready")
	log := d.must("logs", all[1].ID)
	wantEqual(t, "one instance's log", strings.Contains(log, "number 1") && !strings.Contains(log, "number 0"), true)
	wantPhrases(t, d.must("logs", "s"), "number 0", "number 1")

	clients[0].CloseStdin()
	clients[2].Kill()
	testkit.Eventually(t, "a server without clients is to stop before it is idle", func() bool {
		all := d.status().Servers
		return len(all) == 2 && all[0].NextReason == "unused"
	})
}
