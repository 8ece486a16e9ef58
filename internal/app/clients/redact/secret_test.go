package redact_test

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
)

func TestHide(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y tracker-mcp --api-key abc": "npx -y tracker-mcp --api-key …",
		"server --token=abc /srv/files":    "server --token=… /srv/files",
		"server -pabc TEAM=core":           "server … …",
		"python - --":                      "python - --",
	} {
		if got := strings.Join(redact.Hide(strings.Fields(line)), " "); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
