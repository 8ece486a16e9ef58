package listener

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// clientOf says who a request is from, and what its path asks for.
func (h *Handler) clientOf(r *http.Request) (client gateway.Client, err error) {
	profile, server, ok := readPath(r.URL.Path)
	if !ok {
		return client, refuse(http.StatusNotFound, "the endpoints are /mcp and /mcp/<server>, also after /profiles/<profile>")
	}
	if h.Identify != nil {
		if client, err = h.Identify(r); err != nil {
			return client, refuse(http.StatusForbidden, "%v", err)
		}
	}
	client.Profile, client.Server = cmp.Or(client.Profile, profile), cmp.Or(client.Server, server)
	switch {
	case profile != "" && profile != client.Profile:
		return client, refuse(http.StatusForbidden, "this client is held to the profile %q", client.Profile)
	case server != "" && server != client.Server:
		return client, refuse(http.StatusForbidden, "this client is held to the server %q", client.Server)
	}
	return client, nil
}

// readPath reads [/profiles/<profile>]/mcp[/<server>].
func readPath(path string) (profile, server string, ok bool) {
	rest := strings.TrimSuffix(path, "/") + "/"
	if after, narrowed := strings.CutPrefix(rest, "/profiles/"); narrowed {
		if profile, rest, _ = strings.Cut(after, "/"); profile == "" {
			return "", "", false
		}
		rest = "/" + rest
	}
	rest, ok = strings.CutPrefix(rest, "/mcp/")
	return profile, strings.TrimSuffix(rest, "/"), ok
}

// digest is equal for the clients that may use one session, given the same extensions.
func digest(client gateway.Client, extensions string) string {
	return state.Hash(slices.Concat([]string{extensions, client.Server, client.Profile, client.Identity, client.Dir}, client.Env.Sorted())...)
}
