package stream_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// newHost has one server, "s", which lacks a variable and so never gets a process.
func newHost(f *testing.F) *host.Host {
	f.Helper()
	path := filepath.Join(f.TempDir(), "config.hcl")
	if err := os.WriteFile(path, []byte("server \"s\" {\n transport \"stdio-direct\" {\n command = env(\"UNSET\")\n}\n}\n"), 0o600); err != nil {
		f.Fatal(err)
	}
	options := host.Options{StateDir: f.TempDir(), Env: []string{}}
	cfg, diagnostics := host.LoadConfig(path, options)
	if diagnostics.HasErrors() {
		f.Fatal(diagnostics)
	}
	h, err := host.New(cfg, options)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = h.Close() })
	return h
}

// FuzzSession checks that whatever a client sends, it is sent only sound
// messages, and an answer to each request.
func FuzzSession(f *testing.F) {
	const (
		hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{"roots":{}}}}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
		meta  = `"_meta":{"` + mcp.MetaRevision + `":"` + mcp.Modern + `","` + mcp.MetaCapabilities + `":{}}`
	)
	for _, seed := range []string{
		hello + `{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"s__t","_meta":{"progressToken":1}}}`,
		hello + `[{"jsonrpc":"2.0","id":1,"method":"resources/list"},{"jsonrpc":"2.0","id":1,"result":{"roots":[]}},7]`,
		hello + `{"jsonrpc":"2.0","id":1,"method":"resources/subscribe","params":{"uri":"x://y"}}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tasks/get","params":{"taskId":""}}`,
		`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` + meta + `}}`,
		`{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{"name":"p","requestState":"mcpherd:roots","inputResponses":{"roots":{}},` + meta + `}}`,
		"{\"id\":\n\x00\r\n[[[[",
	} {
		f.Add(seed, "")
		f.Add(seed, "s")
	}
	h := newHost(f)
	f.Fuzz(func(t *testing.T, input, server string) {
		if server != "" {
			server = "s"
		}
		r, w := io.Pipe()
		go func() {
			_ = h.Serve(t.Context(), io.NopCloser(strings.NewReader(input+"\n")), w, host.Client{Server: server})
		}()
		output, _ := io.ReadAll(r)

		answers := map[string]int{}
		for line := range bytes.Lines(output) {
			for data := range jsonrpc.Unbatch(bytes.TrimSpace(line)) {
				msg, err := jsonrpc.ParseStrict(data)
				if err != nil || !json.Valid(data) {
					t.Fatalf("the client was sent %q: %v", line, err)
				}
				if msg.IsResponse() {
					answers[string(msg.ID)]++
				}
			}
		}
		if strings.Contains(strings.ToLower(input), "content-length") {
			return // Its lines are not its messages.
		}
		for line := range strings.Lines(input) {
			value, _ := rawjson.Validate([]byte(line))
			switch msg, err := jsonrpc.ParseStrict(value); {
			case strings.Contains(input, "cancelled"), err != nil, !msg.IsRequest():
			case answers[string(msg.ID)] == 0:
				t.Fatalf("%s was not answered; got %s", line, output)
			}
		}
	})
}
