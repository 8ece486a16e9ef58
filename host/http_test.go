package host_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
)

func TestOnlyAnOpenHostIsHealthy(t *testing.T) {
	h, err := host.New(&config.Config{}, host.Options{StateDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	handler, err := h.Handler()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/healthz", nil))
		if response.Code != want {
			t.Errorf("got %d, want %d", response.Code, want)
		}
		_ = h.Close()
	}
}
