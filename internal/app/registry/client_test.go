package registry_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/registry"
	"github.com/mcpherd/mcpherd/internal/app/registry/registrytest"
)

func clientOf(t *testing.T, address string) registry.Client {
	t.Helper()
	client, err := registry.NewClient(address)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func sampleRegistry(t *testing.T) registry.Client {
	return clientOf(t, registrytest.Serve(t,
		registrytest.Entry{Name: "io.a/db", Version: "1.0.0+old"},
		registrytest.Entry{Name: "io.a/db", Version: "2.0.0"},
		registrytest.Entry{Name: "io.b/db", Version: "1.0.0", Members: `"packages": "odd"`},
		registrytest.Entry{Name: "io.c/db", Version: "1.0.0", Status: "deprecated"},
		registrytest.Entry{Name: "io.d/db", Version: "1.0.0", Status: "deleted"},
		registrytest.Entry{Name: "io.e/other", Version: "1.0.0"},
		registrytest.Entry{Name: "io.f/db", Version: "1.0.0"},
		registrytest.Entry{Name: "io.g/db", Version: "1.0.0"},
	)+"/v0.1/")
}

func TestSearchFollowsPages(t *testing.T) {
	client := sampleRegistry(t)
	for limit, want := range map[int]string{
		10: "io.a/db 2.0.0 active, io.c/db 1.0.0 deprecated, io.f/db 1.0.0 active, io.g/db 1.0.0 active, more: false",
		2:  "io.a/db 2.0.0 active, io.c/db 1.0.0 deprecated, more: true",
	} {
		found, more, err := client.Search(t.Context(), "db", limit)
		var got strings.Builder
		for _, s := range found {
			fmt.Fprintf(&got, "%s %s %s, ", s.Name, s.Version, s.Status)
		}
		if fmt.Fprint(&got, "more: ", more); got.String() != want || err != nil {
			t.Errorf("got %s, %v", &got, err)
		}
	}
}

func TestGet(t *testing.T) {
	client := sampleRegistry(t)
	for reference, want := range map[string]string{"io.a/db": "2.0.0", "io.a/db@1.0.0+old": "1.0.0+old"} {
		if got, err := client.Get(t.Context(), reference); got.Version != want {
			t.Errorf("%s: got %+v, %v", reference, got, err)
		}
	}
	for _, reference := range []string{"io.a/db@3", "io.d/db", "io.a/../io.e/other"} {
		if _, err := client.Get(t.Context(), reference); !errors.Is(err, registry.ErrNotFound) {
			t.Errorf("%s: got %v", reference, err)
		}
	}
}

func TestABrokenRegistryIsNamed(t *testing.T) {
	ctx, giveUp := context.WithCancelCause(t.Context())
	for _, c := range []struct {
		cause   string
		handler http.HandlerFunc
	}{
		{"answered 503", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }},
		{"not what an MCP registry gives", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }},
		{"over the limit", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 17<<20)) }},
		{`answered with "io.x/other"`, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"server": {"name": "io.x/other"}}`) }},
		{"redirects too often", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }},
		{"the user left", func(_ http.ResponseWriter, r *http.Request) {
			giveUp(errors.New("the user left"))
			<-r.Context().Done()
		}},
	} {
		server := httptest.NewServer(c.handler)
		if _, err := clientOf(t, server.URL).Get(ctx, "io.a/db"); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %s", err, c.cause)
		}
		server.Close()
	}
	if _, err := registry.NewClient("http://registry.example"); err == nil {
		t.Error("plain HTTP was taken beyond this machine")
	}
}
