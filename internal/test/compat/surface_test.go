//go:build linux

package compat

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// With --help at its end a command line is parsed, and nothing is run.
func TestCommandsAndFlagsAreAccepted(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for line := range strings.Lines(strings.ReplaceAll(readFile(t, baseline, "commands.txt"), "\\\n", "")) {
		args := strings.Fields(line)
		usage := "\n  mcpherd " + args[0]
		if strings.HasPrefix(args[0], "-") {
			usage = "\n  mcpherd [command]"
		}
		if outcome := m.Run(m.binary, append(args, "--help")...); outcome.Status != 0 || !strings.Contains(outcome.Stdout, usage) {
			t.Errorf("mcpherd %s is no longer accepted: %s", strings.Join(args, " "), outcome.Stderr)
		}
	}
}

func TestConfigurationKeysAreAccepted(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.WriteConfig(readFile(t, baseline, "config.hcl"))
	if outcome := m.Run(m.binary, "validate"); outcome.Status != 0 {
		t.Error(outcome.Stderr)
	}
}

// A surface is a set of facts that a program may rely on, one a line.
type surface map[string]bool

// wantKept fails for each fact of the baseline that no longer holds.
func (s surface) wantKept(t *testing.T, name string) {
	t.Helper()
	if *record != "" {
		writeBaseline(t, name, strings.Join(slices.Sorted(maps.Keys(s)), "\n")+"\n")
	}
	for fact := range strings.SplitSeq(strings.TrimSpace(readFile(t, baseline, name)), "\n") {
		if !s[fact] {
			t.Errorf("released, and now missing: %s", fact)
		}
	}
}

// addMembers notes the path and type of all that is in a JSON value.
func (s surface) addMembers(path string, value rawjson.Value) {
	kind := "number"
	switch {
	case value.IsObject():
		kind = "object"
		if strings.HasSuffix(path, ".tools[]") {
			break // What is in a tool is its server's.
		}
		for name, member := range value.Members() {
			s.addMembers(path+"."+name.Text(), member)
		}
	case value.IsArray():
		kind = "array"
		for element := range value.Elements() {
			s.addMembers(path+"[]", element)
		}
	case value.IsString():
		kind = "string"
	case string(value) == "true", string(value) == "false":
		kind = "boolean"
	case string(value) == "null":
		return
	}
	s[path+" "+kind] = true
}

// Each step brings about members that are left out while they are empty.
func TestJSONKeepsItsMembers(t *testing.T) {
	t.Parallel()
	m, seen := newMachine(t), surface{}
	look := func(args ...string) {
		t.Helper()
		outcome := m.Run(m.binary, append(args, "--json")...)
		output, err := rawjson.Validate([]byte(outcome.Stdout))
		if err != nil {
			t.Fatalf("%q: %v: %+v", args, err, outcome)
		}
		seen.addMembers(args[0]+" $", output)
	}
	look("version")

	m.WriteConfig("defaults {\n lifecycle { idle_timeout = \"1h\" }\n}\n" +
		serverBlock("good", "stdio-watchdog", `pass_env = ["ACCOUNT"]`, testkit.Server(t), "-tools", "echo", "-malformed") +
		serverBlock("bad", "stdio-watchdog", "", testkit.Server(t), "-exit", "1"))
	look("doctor")
	for _, account := range []string{"one", "two"} {
		client := m.connect(m.binary, "", "ACCOUNT="+account)
		client.ToolNames()
		client.CallTool("good__echo", "{}")
	}
	look("tools")
	look("call", "good", "echo")
	look("status")

	m.WriteConfig("mistake = 1\n")
	m.Run(m.binary, "reload")
	look("status")
	look("validate")

	m.abandon(m.binary, m.engine(), "run", "image")
	m.markLeftover()
	outage := m.Write("engine-is-down", "")
	look("reap", "--dry-run")
	_ = os.Remove(outage)
	look("reap")
	seen.wantKept(t, "json.txt")
}

// markLeftover starts a process that counts as the abandoned server's, since the
// kernel may have ended the real ones along with their host.
func (m *machine) markLeftover() {
	m.t.Helper()
	ledger := m.Path("state", "ledger")
	entries, _ := os.ReadDir(ledger)
	for _, entry := range entries {
		record, _ := os.ReadFile(filepath.Join(ledger, entry.Name(), "record.json"))
		if _, marker, _ := strings.Cut(entry.Name(), "-"); rawjson.Value(record).Get("server").Text() == "abandoned" {
			m.Start("env", "MCPHERD_MARKER="+marker, testkit.Server(m.t)).Initialize("{}")
			return
		}
	}
	m.t.Fatal("the abandoned server is not in the ledger")
}

func TestListenerKeepsItsRoutesAndMetrics(t *testing.T) {
	t.Parallel()
	m, seen := newMachine(t), surface{}
	m.WriteConfig("listener { token = \"secret\" }\n" + serverBlock("s", "stdio-watchdog", "", testkit.Server(t), "-helper", "detach"))
	url := m.serve()
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`
	try := func(method, route, body string, header http.Header) http.Header {
		page := fetch(t, method, url+route, body, header)
		seen[fmt.Sprint(method, " ", route, " ", slices.Sorted(maps.Keys(header)), " ", page.status)] = true
		return page.header
	}
	token := http.Header{"Authorization": {"Bearer secret"}}
	for _, route := range []string{"/mcp", "/mcp/s"} {
		try(http.MethodPost, route, initialize, nil)
		session := token.Clone()
		session.Set("Mcp-Session-Id", try(http.MethodPost, route, initialize, token).Get("Mcp-Session-Id"))
		try(http.MethodPost, route, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, session)
		try(http.MethodGet, route, "", session)
		try(http.MethodDelete, route, "", session)
	}
	try(http.MethodPost, "/mcp/unknown", initialize, token)
	try(http.MethodGet, "/healthz", "", nil)
	try(http.MethodGet, "/metrics", "", nil)
	try(http.MethodGet, "/metrics", "", token)

	m.must("call", "s", "echo")
	m.must("stop", "s")
	var page string
	testkit.Eventually(t, "the metrics of a stop", func() bool {
		page = fetch(t, http.MethodGet, url+"/metrics", "", token).body
		return strings.Contains(page, "mcpherd_server_stops_total{") && strings.Contains(page, "mcpherd_processes_reaped_total{")
	})
	for _, series := range regexp.MustCompile(`(?m)^(mcpherd_\w+)\{(.*)\}`).FindAllStringSubmatch(page, -1) {
		for _, label := range regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(series[2], -1) {
			seen[fmt.Sprintf("metric %s{%s}", series[1], label[1])] = true
		}
	}
	seen.wantKept(t, "http.txt")
}

type reply struct {
	status int
	header http.Header
	body   string
}

// fetch does not read the body of an event stream, which may never end.
func fetch(t *testing.T, method, url, body string, header http.Header) reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	maps.Copy(request.Header, header)
	response, err := (&http.Client{Timeout: testkit.Patience}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var page []byte
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		page, _ = io.ReadAll(response.Body)
	}
	return reply{response.StatusCode, response.Header, string(page)}
}
