package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/mcpherd/mcpherd/plugin/plugintest"
	"github.com/mcpherd/mcpherd/shared"
)

const token = "open-sesame"

// serve puts the echo server behind a WebSocket, and returns its URL.
func serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}})
		if err != nil {
			return
		}
		defer socket.CloseNow() //nolint:errcheck // The client has left.
		socket.SetReadLimit(-1)
		for err == nil {
			var message []byte
			if _, message, err = socket.Read(t.Context()); err != nil {
				return
			}
			if answer := plugintest.Answer(message); answer != nil {
				err = socket.Write(t.Context(), websocket.MessageText, answer)
			}
		}
	}))
	t.Cleanup(server.Close)
	return "ws://" + server.Listener.Addr().String()
}

func TestConformance(t *testing.T) {
	url := serve(t)
	plugintest.Run(t, plugintest.Subject{
		Command: plugintest.Build(t, "."),
		Settings: func(plugintest.Echo) map[string]any {
			return map[string]any{"url": url, "headers": map[string]string{"Authorization": "Bearer " + token}, "dial_timeout": time.Minute}
		},
		Refused: map[string]map[string]any{"url": {"url": "https://example.com"}},
	})
}

func TestFailureDoesNotQuoteTheURL(t *testing.T) {
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	settings := fmt.Appendf(nil, `{"url":"ws://%s/?key=%s"}`, hangsUp.Listener.Addr(), token)
	if _, err := (transport{}).Connect(t.Context(), shared.ConnectRequest{Settings: settings}); err == nil || strings.Contains(err.Error(), token) {
		t.Errorf("got %v, want an error without the key", err)
	}
}

// TestThroughMcpherd installs the plugin and configures it as the manual says.
func TestThroughMcpherd(t *testing.T) {
	dir := t.TempDir()
	installed := filepath.Join(dir, "plugins", "mcpherd-transport-websocket")
	mcpherd := filepath.Join(dir, "mcpherd")
	if runtime.GOOS == "windows" {
		installed, mcpherd = installed+".exe", mcpherd+".exe"
	}
	run(t, exec.Command("go", "build", "-buildvcs=false", "-o", installed, "."))
	run(t, exec.Command("go", "build", "-C", "../..", "-buildvcs=false", "-o", mcpherd, "./cmd/mcpherd"))
	config := filepath.Join(dir, "config.hcl")
	hcl := strings.Replace(manualBlock(t), "wss://notes.example.com", serve(t), 1)
	if err := os.WriteFile(config, []byte(hcl), 0o600); err != nil {
		t.Fatal(err)
	}

	const arguments = `{"id":12345678901234567890}`
	call := exec.Command(mcpherd, "call", "--json", "notes", "echo", arguments)
	call.Env = append(os.Environ(), "MCPHERD_CONFIG="+config, "MCPHERD_STATE_DIR="+filepath.Join(dir, "state"),
		"MCPHERD_PLUGIN_DIR=", "NOTES_TOKEN="+token)
	if out := run(t, call); !strings.Contains(strings.Join(strings.Fields(out), ""), arguments) {
		t.Errorf("the answer lacks %s: %s", arguments, out)
	}
}

// manualBlock returns the manual's configuration for this transport.
func manualBlock(t *testing.T) string {
	match := regexp.MustCompile("```hcl\n([^`]*transport \"websocket\"[^`]*)```").FindStringSubmatch(read(t, "../../docs/transports.md"))
	if match == nil {
		t.Fatal("the manual has no websocket block")
	}
	return match[1]
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}
