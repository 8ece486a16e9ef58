package plugintest_test

import (
	"net/http/httptest"
	"testing"

	"github.com/mcpherd/mcpherd/internal/builtin"
	"github.com/mcpherd/mcpherd/internal/testkit"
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
	server := httptest.NewServer(plugintest.Handler())
	defer server.Close()
	plugintest.Run(t, plugintest.Subject{
		Command:  testkit.Binary(t),
		Args:     []string{builtin.Argument, builtin.HTTP},
		Settings: func(plugintest.Echo) map[string]any { return map[string]any{"url": server.URL} },
	})
}
