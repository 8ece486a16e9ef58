//go:build interop

package interop

import (
	"context"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// A goSession is the Go SDK's client, connected.
type goSession struct {
	*mcp.ClientSession

	t   *testing.T
	ctx context.Context
}

// connectGo connects a client that would like to speak the revision, and whose
// only root is the folder of the note.
//
//nolint:staticcheck // Sampling and roots are deprecated, but servers still use them.
func connectGo(t *testing.T, env *testkit.Env, transport mcp.Transport, revision string) *goSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "interop", Version: "1.0.0"}, &mcp.ClientOptions{
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "interop", Content: &mcp.TextContent{Text: "sampled-text"}}, nil
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "elicited-name"}}, nil
		},
	})
	root := url.URL{Scheme: "file", Path: filepath.Dir(env.Write("project/note.txt", note))}
	client.AddRoots(&mcp.Root{URI: root.String()})

	ctx, cancel := context.WithTimeout(context.Background(), 2*testkit.Patience)
	t.Cleanup(cancel)
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return &goSession{session, t, ctx}
}

func (s *goSession) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *goSession) wantRevision(want string) {
	s.t.Helper()
	if got := s.InitializeResult().ProtocolVersion; got != want {
		s.t.Errorf("the client speaks %s, want %s", got, want)
	}
}

// call returns the text of a tool's result, even if that is an error.
func (s *goSession) call(tool string, arguments map[string]string) (text string) {
	s.t.Helper()
	if arguments == nil {
		arguments = map[string]string{}
	}
	result, err := s.CallTool(s.ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	s.check(err)
	for _, block := range result.Content {
		if block, ok := block.(*mcp.TextContent); ok {
			text += block.Text
		}
	}
	return text
}

func overStdio(env *testkit.Env, command []string) mcp.Transport {
	return &mcp.CommandTransport{Command: env.Command(command[0], command[1:]...)}
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestGoClient(t *testing.T) {
	for _, revision := range []string{legacy, modern} {
		t.Run("stdio/"+revision, func(t *testing.T) {
			t.Parallel()
			env := testkit.NewEnv(t)
			transport := overStdio(env, viaRun(t, installed(t, "mcp-server-everything")))
			connectGo(t, env, transport, revision).checkEverything(revision)
		})
		t.Run("http/"+revision, func(t *testing.T) {
			t.Parallel()
			env := testkit.NewEnv(t)
			transport := &mcp.StreamableClientTransport{
				Endpoint:   listen(t, env, stdioServer("everything", installed(t, "mcp-server-everything"), "")) + "/everything",
				HTTPClient: &http.Client{Transport: bearer(listenerToken(t, env))},
			}
			connectGo(t, env, transport, revision).checkEverything(revision)
		})
	}
}

func (s *goSession) checkEverything(revision string) {
	t := s.t
	s.wantRevision(revision)
	contains(t, s.InitializeResult().ServerInfo.Name, "everything")

	tools, err := s.ListTools(s.ctx, nil)
	s.check(err)
	if !slices.ContainsFunc(tools.Tools, func(tool *mcp.Tool) bool { return tool.Name == "echo" }) {
		t.Errorf("echo is missing from the %d tools", len(tools.Tools))
	}
	contains(t, s.call("echo", map[string]string{"message": "héllo\n世界"}), "héllo\n世界")
	contains(t, s.call("trigger-sampling-request", map[string]string{"prompt": "hi"}), "sampled-text")
	contains(t, s.call("trigger-elicitation-request", nil), "elicited-name")

	resource, err := s.ReadResource(s.ctx, &mcp.ReadResourceParams{URI: "demo://resource/dynamic/text/7"})
	s.check(err)
	contains(t, resource.Contents[0].Text, "Resource 7")

	prompt, err := s.GetPrompt(s.ctx, &mcp.GetPromptParams{Name: "args-prompt", Arguments: map[string]string{"city": "Oslo"}})
	s.check(err)
	message, err := prompt.Messages[0].Content.MarshalJSON()
	s.check(err)
	contains(t, message, "Oslo")

	completed, err := s.Complete(s.ctx, &mcp.CompleteParams{
		Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: "completable-prompt"},
		Argument: mcp.CompleteParamsArgument{Name: "department", Value: "E"},
	})
	s.check(err)
	contains(t, list(completed.Completion.Values), "Engineering")
}

// On its own, the client falls back to the handshake, and its roots replace the
// folder on the server's command line. Through mcpherd it stays modern, and the
// server must not be left with that wider folder.
func TestRootsOfAModernClientReachFilesystem(t *testing.T) {
	env := testkit.NewEnv(t)
	server := installed(t, "mcp-server-filesystem", env.Dir)
	outside := env.Write("outside.txt", "not in the root")

	direct := connectGo(t, env, overStdio(env, server), modern)
	direct.wantRevision(legacy)
	var allowed string
	testkit.Eventually(t, "the server has applied the roots", func() bool {
		allowed = direct.call("list_allowed_directories", nil)
		return filepath.Base(allowed) == "project"
	})
	direct.check(direct.Close())

	for _, catalogue := range []string{"empty", "filled"} {
		s := connectGo(t, env, overStdio(env, viaRun(t, server)), modern)
		s.wantRevision(modern)
		if got := s.call("list_allowed_directories", nil); got != allowed {
			t.Errorf("with the catalogue %s, the first call got %q, want %q", catalogue, got, allowed)
		}
		contains(t, s.call("read_text_file", map[string]string{"path": env.Path("project", "note.txt")}), note)
		contains(t, s.call("read_text_file", map[string]string{"path": outside}), "Access denied")
		s.check(s.Close())
	}
}
