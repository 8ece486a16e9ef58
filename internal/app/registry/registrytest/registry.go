// Package registrytest is a stand-in for an MCP registry on loopback. It serves the
// two routes that mcpherd reads, as the registry's OpenAPI file of 2025-12-01 has them.
package registrytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// pageLength is short, so that a search has to follow cursors.
const pageLength = 2

// An Entry is one version of a server. Of those with one name, the last is the latest.
type Entry struct {
	Name, Version string
	// Status is "active" if empty.
	Status string
	// Members are the rest of its server.json, without braces.
	Members string
}

func (e Entry) response() json.RawMessage {
	return fmt.Appendf(nil, `{"server": {"name": %q, "version": %q, %s}, "_meta": {"io.modelcontextprotocol.registry/official": {"status": %q}}}`,
		e.Name, e.Version, cmp.Or(e.Members, `"description": "A server."`), cmp.Or(e.Status, "active"))
}

// Serve returns the address of a registry that lasts as long as the test.
func Serve(t testing.TB, entries ...Entry) string {
	is := func(i int, version string) bool {
		latest := !slices.ContainsFunc(entries[i+1:], func(e Entry) bool { return e.Name == entries[i].Name })
		return entries[i].Status != "deleted" && (version == entries[i].Version || version == "latest" && latest)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v0.1/servers", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		start, _ := strconv.Atoi(strings.TrimPrefix(query.Get("cursor"), "a&b/"))
		servers, metadata := []json.RawMessage{}, map[string]string{}
		for i := start; i < len(entries) && len(metadata) == 0; i++ {
			switch {
			case !strings.Contains(entries[i].Name, query.Get("search")) || !is(i, cmp.Or(query.Get("version"), entries[i].Version)):
			case len(servers) == pageLength:
				metadata["nextCursor"] = fmt.Sprint("a&b/", i)
			default:
				servers = append(servers, entries[i].response())
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"servers": servers, "metadata": metadata})
	})
	mux.HandleFunc("GET /v0.1/servers/{serverName}/versions/{version}", func(w http.ResponseWriter, r *http.Request) {
		for i, e := range entries {
			if e.Name == r.PathValue("serverName") && is(i, r.PathValue("version")) {
				_, _ = w.Write(e.response())
				return
			}
		}
		http.Error(w, `{"error": "Server not found"}`, http.StatusNotFound)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}
