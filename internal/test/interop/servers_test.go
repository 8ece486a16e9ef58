//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// These checks hold however the server is reached. The prefix is what its
// tools' and prompts' names have gained on the way.

const note = "a note in the client's root"

func checkEverything(t *testing.T, s *session, prefix string) {
	// The last three are offered only to a client with the capability.
	names := s.ToolNames()
	for _, name := range []string{"echo", "trigger-sampling-request", "trigger-elicitation-request", "get-roots-list"} {
		if !slices.Contains(names, prefix+name) {
			t.Errorf("%s is missing from %v", prefix+name, names)
		}
	}
	contains(t, testkit.Text(s.CallTool(prefix+"echo", `{"message":"héllo\n世界"}`)), "héllo\n世界")
	contains(t, s.CallTool(prefix+"get-structured-content", `{"location":"Chicago"}`).Get("structuredContent"), "temperature")
	contains(t, s.CallTool(prefix+"get-tiny-image", "{}"), "image/png")

	const document = "demo://resource/static/document/architecture.md"
	contains(t, s.Result("resources/list", ""), document)
	contains(t, s.Result("resources/read", object("uri", quote(document))), "Architecture")
	contains(t, s.Result("resources/templates/list", ""), "demo://resource/dynamic/text/{resourceId}")
	contains(t, s.Result("resources/read", `{"uri":"demo://resource/dynamic/text/7"}`), "Resource 7")

	contains(t, s.Result("prompts/list", ""), quote(prefix+"args-prompt"))
	contains(t, s.Result("prompts/get", object("name", quote(prefix+"args-prompt"), "arguments", `{"city":"Oslo"}`)), "Oslo")
	prompt := object("type", `"ref/prompt"`, "name", quote(prefix+"completable-prompt"))
	contains(t, s.Result("completion/complete", object("ref", prompt, "argument", `{"name":"department","value":"E"}`)), "Engineering")

	contains(t, testkit.Text(s.CallTool(prefix+"trigger-sampling-request", `{"prompt":"hi"}`)), "sampled: ")
	contains(t, testkit.Text(s.CallTool(prefix+"trigger-elicitation-request", "{}")), "elicited-name")
	contains(t, testkit.Text(s.CallTool(prefix+"get-roots-list", "{}")), s.root)

	slow := prefix + "trigger-long-running-operation"
	contains(t, s.Result("tools/call", withProgress(slow, `{"duration":0.3,"steps":3}`)), "completed")
	for step := 1; step <= 3; step++ {
		contains(t, s.AwaitMethod("notifications/progress").Params.Get("progress"), strconv.Itoa(step))
	}

	id := s.Begin("tools/call", withProgress(slow, `{"duration":200,"steps":100}`))
	s.AwaitMethod("notifications/progress")
	s.Cancel(id)
	contains(t, s.AwaitResponse(id).Error, "abort")
	contains(t, testkit.Text(s.CallTool(prefix+"get-sum", `{"a":40,"b":2}`)), "42")
}

func withProgress(tool, arguments string) string {
	return object("name", quote(tool), "arguments", arguments, "_meta", `{"progressToken":1}`)
}

// checkFilesystem is for a server that was given no folder but the client's root.
func checkFilesystem(t *testing.T, s *session, prefix string) {
	contains(t, readNote(s, prefix), note)

	path, content := filepath.Join(s.root, "large.txt"), strings.Repeat("\"é\"\n", 100_000)
	s.CallTool(prefix+"write_file", object("path", quote(path), "content", quote(content)))
	if written, err := os.ReadFile(path); err != nil || string(written) != content {
		t.Errorf("wrote %d of %d bytes: %v", len(written), len(content), err)
	}
	if read := testkit.Text(s.CallTool(prefix+"read_text_file", object("path", quote(path)))); read != content {
		t.Errorf("read %d of %d bytes", len(read), len(content))
	}

	outside := object("path", quote(filepath.Dir(s.root)))
	contains(t, s.TryTool(prefix+"list_directory", outside).Result, "Access denied")
}

func readNote(s *session, prefix string) string {
	return testkit.Text(s.CallTool(prefix+"read_text_file", object("path", quote(filepath.Join(s.root, "note.txt")))))
}

func checkMemory(t *testing.T, s *session, prefix, file string) {
	s.CallTool(prefix+"create_entities", `{"entities":[{"name":"herd","entityType":"noun","observations":["grazes"]}]}`)
	contains(t, s.CallTool(prefix+"read_graph", "{}"), "grazes")
	stored, err := os.ReadFile(file)
	if err != nil {
		t.Fatalf("the server did not get its environment: %v", err)
	}
	contains(t, stored, "grazes")
}
