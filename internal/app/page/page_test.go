package page

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/record"
)

func TestOnlyItsOwnAddressWithTheTokenIsServed(t *testing.T) {
	dir, surveys := t.TempDir(), 0
	if err := os.WriteFile(filepath.Join(dir, "outside.log"), []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	h := Handler(Options{Address: "127.0.0.1:7", Token: "T", StateDir: dir, Survey: func(context.Context) (control.Survey, error) {
		surveys++
		return control.Survey{}, nil
	}})
	for request, want := range map[string]int{
		"GET 127.0.0.1:7/T/":                      http.StatusOK,
		"GET localhost:7/T/page.js":               http.StatusOK,
		"GET 127.0.0.1:7/T/overview?span=1h":      http.StatusOK,
		"GET 127.0.0.1:7/T/log?server=../outside": http.StatusOK,
		"GET 127.0.0.1:7/T/overview?span=1ns":     http.StatusBadRequest,
		"POST 127.0.0.1:7/T/overview?span=1h":     http.StatusMethodNotAllowed,
		"GET 127.0.0.1:7/":                        http.StatusForbidden,
		"GET 127.0.0.1:7/TT/overview?span=1h":     http.StatusForbidden,
		"GET other.test:7/T/overview?span=1h":     http.StatusForbidden,
	} {
		method, address, _ := strings.Cut(request, " ")
		answer := httptest.NewRecorder()
		h.ServeHTTP(answer, httptest.NewRequest(method, "http://"+address, nil))
		if answer.Code != want || answer.Header().Get("Content-Security-Policy") == "" || answer.Body.String() == "private" {
			t.Errorf("%s: got %d %.100s", request, answer.Code, answer.Body)
		}
	}
	if surveys != 1 {
		t.Errorf("%d surveys", surveys)
	}
}

func TestTheChartAddsHostsUpAndForgetsOneThatWasKilled(t *testing.T) {
	from := time.Unix(1e9, 0)
	at := func(minutes float64) time.Time { return from.Add(time.Duration(minutes * float64(time.Minute))) }
	c := plot([]record.Reading{
		{Time: at(-0.2), Host: "killed", Memory: 1},
		{Time: at(1.1), Host: "shared", Memory: 30, Budget: 100},
		{Time: at(1.5), Host: "shared", Memory: 10, Budget: 100, Stop: &record.Stop{Freed: 20}},
		{Time: at(3.5), Host: "shared", Budget: 100, Stop: &record.Stop{Freed: 10}},
	}, from, at(columns))
	if !slices.Equal(c.Memory[:5], []uint64{1, 31, 11, 10, 0}) || c.Budget != 100 || c.Freed != 30 || c.Stopped != 2 || c.Stops[0].Memory != 31 {
		t.Errorf("got %v, and %+v", c.Memory[:5], c.Stops)
	}
}
