package listener

import (
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
)

// An endpoint is what a path chooses. Either part may be empty.
type endpoint struct{ profile, server string }

// endpointAt reads [/profiles/<profile>]/mcp[/<server>].
func endpointAt(path string) (at endpoint, ok bool) {
	rest := strings.TrimSuffix(path, "/") + "/"
	if after, narrowed := strings.CutPrefix(rest, "/profiles/"); narrowed {
		if at.profile, rest, _ = strings.Cut(after, "/"); at.profile == "" {
			return at, false
		}
		rest = "/" + rest
	}
	rest, ok = strings.CutPrefix(rest, "/mcp/")
	at.server = strings.TrimSuffix(rest, "/")
	return at, ok
}

func endpointOf(client gateway.Client) endpoint { return endpoint{client.Profile, client.Server} }
