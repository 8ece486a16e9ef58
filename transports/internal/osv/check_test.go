package osv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

const malicious = `{"vulns":[{"id":"MAL-1"}]}`

// A standIn gives its answers in turn, and the last one from then on.
type standIn struct {
	Checker
	url string
	log strings.Builder

	mu    sync.Mutex
	asked []string
}

func newStandIn(t *testing.T, answers ...string) *standIn {
	s := &standIn{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		answer := answers[min(len(s.asked), len(answers)-1)]
		s.asked = append(s.asked, string(body))
		s.mu.Unlock()
		switch answer {
		case "hang":
			<-r.Context().Done()
		case "hang up":
			panic(http.ErrAbortHandler)
		case "503":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, answer)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + "/v1/query?key=secret"
	s.Checker = Checker{Env: []string{URLVariable + "=" + s.url}, StateDir: t.TempDir(), Log: &s.log}
	return s
}

func (s *standIn) check(ctx context.Context) error { return s.Check(ctx, []string{"npx", "a@1.0.0"}) }

func (s *standIn) questions() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked
}

func TestRefusalNamesTheAdvisoriesInForce(t *testing.T) {
	s := newStandIn(t,
		`{"vulns":[{"id":"GHSA-1"},{"id":"MAL-1"},{"id":"MAL-2","withdrawn":"2026-01-01T00:00:00Z"}],"next_page_token":"t"}`,
		`{"vulns":[{"id":"MAL-1"},{"id":"MAL-3\u001b[31m"}]}`)
	if err := s.check(t.Context()); !errors.Is(err, ErrMalware) || !strings.HasSuffix(err.Error(), "npm package a 1.0.0 as malicious (MAL-1, MAL-3)") {
		t.Errorf("got %v", err)
	}
	if got := s.questions()[1]; got != `{"package":{"name":"a","ecosystem":"npm"},"version":"1.0.0","page_token":"t"}` {
		t.Errorf("asked %s", got)
	}
}

func TestFindingCountsThoughALaterPageFails(t *testing.T) {
	if err := newStandIn(t, `{"vulns":[{"id":"MAL-1"}],"next_page_token":"t"}`, "503").check(t.Context()); !errors.Is(err, ErrMalware) {
		t.Errorf("got %v", err)
	}
}

func TestNoAnswerLetsTheStartGoOn(t *testing.T) {
	for want, answer := range map[string]string{
		"status 503": "503", "status 307": "redirect", "EOF": "hang up", "deadline exceeded": "hang", "invalid character": "<html>",
		"more than 10 pages": `{"next_page_token":"t"}`,
	} {
		s, limit := newStandIn(t, answer), time.Minute
		if answer == "hang" {
			limit = 50 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		err := s.check(ctx)
		cancel()
		if log := s.log.String(); err != nil || !strings.Contains(log, want) || strings.Contains(log, "secret") {
			t.Errorf("%s: got %v and the log %q", want, err, log)
		}
		if files, _ := os.ReadDir(s.StateDir); len(files) > 0 {
			t.Errorf("%s: no answer was cached as a verdict", want)
		}
	}
}

func TestPageSizeIsBounded(t *testing.T) {
	service, err := newService(newStandIn(t, strings.Repeat(" ", maxPageSize)+"{}").Env)
	if err == nil {
		_, err = service.query(t.Context(), release{npm, "a", ""})
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestCache(t *testing.T) {
	cached := func(version int, age time.Duration, advisories string) string {
		return fmt.Sprintf(`{"version":%d,"checked":%q,"advisories":[%s]}`, version, time.Now().Add(-age).Format(time.RFC3339), advisories)
	}
	for name, test := range map[string]struct {
		file, answer string
		asks         int
		refuses      bool
	}{
		"fresh and clean":            {cached(1, 0, ""), malicious, 0, false},
		"fresh and malicious":        {cached(1, 0, `"MAL-1"`), "{}", 0, true},
		"stale and listed since":     {cached(1, 2*freshFor, ""), malicious, 1, true},
		"stale and withdrawn since":  {cached(1, 2*freshFor, `"MAL-1"`), "{}", 1, false},
		"stale, malicious, OSV down": {cached(1, 2*freshFor, `"MAL-1"`), "503", 2, true},
		"from the future":            {cached(1, -freshFor, ""), malicious, 1, true},
		"of another version":         {cached(2, 0, ""), malicious, 1, true},
		"damaged":                    {`{"vers`, malicious, 1, true},
	} {
		s := newStandIn(t, test.answer)
		path := verdictPath(s.StateDir, s.url, release{npm, "a", "1.0.0"})
		writeVerdict(path, nil)
		if err := os.WriteFile(path, []byte(test.file), 0o600); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if err := s.check(t.Context()); errors.Is(err, ErrMalware) != test.refuses {
				t.Errorf("%s: got %v", name, err)
			}
		}
		if got := len(s.questions()); got != test.asks {
			t.Errorf("%s: asked %d times, want %d", name, got, test.asks)
		}
	}
}

func TestBadURLIsAnErrorThatKeepsItsSecret(t *testing.T) {
	err := Checker{Env: []string{URLVariable + "=secret"}}.Check(t.Context(), []string{"npx", "a"})
	if err == nil || !strings.Contains(err.Error(), URLVariable) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestEachOfTheServersProxyVariablesApplies(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"} {
		proxy := newStandIn(t, malicious)
		proxy.Env = []string{URLVariable + "=http://osv.invalid/", name + "=" + proxy.url}
		service, err := newService(proxy.Env)
		if err != nil {
			t.Fatal(err)
		}
		// Without the proxy, the check would ask a name server.
		if via, _ := service.client.Transport.(*http.Transport).Proxy(httptest.NewRequest(http.MethodPost, service.url, nil)); via == nil {
			t.Errorf("%s is ignored", name)
		} else if err := proxy.check(t.Context()); !errors.Is(err, ErrMalware) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
