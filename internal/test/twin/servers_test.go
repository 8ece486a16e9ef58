//go:build interop

package twin

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

var timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|\d+:\d\d:\d\d.[AP]M`)

// node returns the command of an installed package. Without it the test is
// skipped, except in CI.
func node(t *testing.T, script string, args ...string) []string {
	program, err := exec.LookPath("node")
	if script, _ = filepath.Abs(script); err == nil {
		_, err = os.Stat(script)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf(`%v; "make interop" sets it up`, err)
	} else if err != nil {
		t.Fatal(err)
	}
	return append([]string{program, script}, args...)
}

func listAll(s *session) {
	for _, list := range mcp.Lists() {
		s.list(list)
	}
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	command := node(t, "../interop/node_modules/.bin/mcp-server-everything")
	script := func(s *session) {
		s.tool("echo", `{"message":"héllo\n世界"}`)
		listAll(s)
		s.tool("get-sum", `{"a":"not a number"}`)
		s.tool("get-structured-content", `{"location":"Chicago"}`)
		s.tool("get-tiny-image", "{}")
		s.tool("get-annotated-message", `{"messageType":"error"}`)
		s.tool("get-resource-reference", `{"resourceId":2}`)
		for block := range s.tool("get-resource-links", `{"count":2}`).Get("content").Elements() {
			if uri := block.Get("uri").Text(); filepath.Base(filepath.Dir(uri)) == "text" {
				s.read(uri)
			}
		}
		s.read("demo://resource/static/document/architecture.md")
		s.read("demo://missing")
		s.call("prompts/get", `{"name":"args-prompt","arguments":{"city":"Oslo"}}`)
		s.call("completion/complete", `{"ref":{"type":"ref/prompt","name":"completable-prompt"},"argument":{"name":"department","value":"E"}}`)
		s.tool("trigger-long-running-operation", `{"duration":0.03,"steps":3}`)
		s.tool("trigger-sampling-request", `{"prompt":"hi"}`)
		s.tool("trigger-elicitation-request", "{}")
		s.tool("trigger-url-elicitation", `{"url":"https://example.org/","elicitationId":"e1"}`)
		if s.hasRoots() {
			s.tool("get-roots-list", "{}")
		}
	}
	for _, modern := range []bool{false, true} {
		pairing{command: command, modernClient: modern, script: script, volatile: timestamps}.compare(t)
	}
}

func TestAnApp(t *testing.T) {
	t.Parallel()
	command := node(t, "node_modules/.bin/mcp-budget-allocator-server", "--stdio")
	script := func(s *session) {
		s.list(mcp.Resources)
		tool := s.list(mcp.Tools)[0]
		s.tool("get-budget-data", "{}")
		s.read(tool.Get(mcp.Meta, "ui", "resourceUri").Text())
		s.prefix = "" // The page knows the tool by its server's name for it.
		s.tool("get-budget-data", "{}")
	}
	for _, modern := range []bool{false, true} {
		pairing{command: command, modernClient: modern, script: script}.compare(t)
	}
}

func TestTheGoSDKsFixture(t *testing.T) {
	t.Parallel()
	command := []string{testkit.Fixture(t)}
	script := func(s *session) {
		s.setLevel("debug")
		listAll(s)
		for _, name := range []string{"simple_text", "image_content", "audio_content", "embedded_resource", "multiple_content_types", "error_handling"} {
			s.tool("test_"+name, "{}")
		}
		s.rest()
		s.tool("test_tool_with_logging", "{}")
		s.tool("test_tool_with_progress", "{}")
		s.tool("test_sampling", `{"prompt":"hi"}`)
		s.tool("test_elicitation", `{"message":"Who?"}`)
		for _, name := range []string{"elicitation", "sampling", "request_state", "multi_round"} {
			s.tool("test_input_required_result_"+name, "{}")
		}
		if s.hasRoots() {
			s.tool("test_input_required_result_list_roots", "{}")
		}
		for _, uri := range []string{"test://static-text", "test://static-binary", "test://template/7/data", "test://missing"} {
			s.read(uri)
		}
		s.call("prompts/get", `{"name":"test_prompt_with_arguments","arguments":{"arg1":"a","arg2":"b"}}`)
		s.call("prompts/get", `{"name":"test_input_required_result_prompt"}`)
	}
	for _, p := range []pairing{
		{}, {modernClient: true, modernServer: true},
		{modernClient: true, protocol: "legacy"}, {modernServer: true, protocol: "modern"},
	} {
		p.command, p.script, p.rests = command, script, true
		p.volatile = regexp.MustCompile(`"text":"(token|\d+)"`) // One tool answers with its progress token.
		p.compare(t)
	}
}
