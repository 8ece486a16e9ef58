package plugintest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/plugin/plugintest"
)

func TestStdioTransportsPass(t *testing.T) {
	t.Parallel()
	for _, name := range []string{builtin.StdioDirect, builtin.StdioWatchdog} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plugintest.Run(t, plugintest.Subject{
				Command: testkit.Binary(t),
				Args:    []string{builtin.Argument, name},
				Settings: func(echo plugintest.Echo) map[string]any {
					return map[string]any{"command": echo.Command, "args": echo.Args}
				},
			})
		})
	}
}

func TestHTTPTransportPasses(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(serveEcho))
	defer server.Close()
	plugintest.Run(t, plugintest.Subject{
		Command:  testkit.Binary(t),
		Args:     []string{builtin.Argument, builtin.HTTP},
		Settings: func(plugintest.Echo) map[string]any { return map[string]any{"url": server.URL} },
	})
}

// serveEcho is the echo server on Streamable HTTP.
func serveEcho(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	message, _ := io.ReadAll(r.Body)
	answer := plugintest.Answer(message)
	if answer == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer) // The client may have left.
}
