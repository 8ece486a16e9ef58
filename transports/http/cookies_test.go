package http

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

func TestCookiesComeBackForOneSession(t *testing.T) {
	sent := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Cookie")
		w.Header()["Set-Cookie"] = strings.Split(r.Header.Get("Give"), ", ")
		reply(w, http.StatusOK, mediaJSON, pong)
	})
	settings := `{"url":"` + server.URL + `/mcp","headers":{"Cookie":"own=1"}}`
	p := connectWith(t, "", settings)
	for _, step := range [][2]string{
		{"own=1", "node=a; Domain=inner.invalid, own=2, admin=1; Path=/admin"},
		{"own=1; node=a", "node=b"},
		{"own=1; node=b", "node=; Max-Age=0"},
		{"own=1", "node=c"},
	} {
		p.expect(p.send(ping, "Give", step[1]), pong)
		if got := next(t, sent); got != step[0] {
			t.Errorf("got the cookies %q, want %q", got, step[0])
		}
	}
	other := connectWith(t, "", settings)
	other.expect(other.send(ping), pong)
	if got := next(t, sent); got != "own=1" {
		t.Errorf("another session got %q", got)
	}
}

func TestCookiesOutlastARefreshButNotTheirLogin(t *testing.T) {
	sent := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Cookie")
		w.Header().Set("Set-Cookie", "user="+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		reply(w, http.StatusOK, mediaJSON, pong)
	})
	dir := t.TempDir()
	p := connectWith(t, dir, `{"url":"`+server.URL+`"}`)
	for _, step := range []struct{ id, token, want string }{
		{"", "", ""}, {"ann", "a1", "user="}, {"ann", "a2", "user=a1"}, {"bob", "b1", ""}, {"", "", ""},
	} {
		if err := logins.For(dir, server.URL, "").Update(t.Context(), func(record *logins.Record) error {
			record.Login = &logins.Login{ID: step.id, Tokens: logins.Tokens{Access: step.token}}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		p.expect(p.send(ping), pong)
		if got := next(t, sent); got != step.want {
			t.Errorf("with the token %q: got the cookies %q, want %q", step.token, got, step.want)
		}
	}
}

func TestTheJarIsBounded(t *testing.T) {
	j, req := newJar(), httptest.NewRequest(http.MethodGet, "http://127.0.0.1/mcp", nil)
	for i := range 3 * maxCookies {
		cookies := []string{fmt.Sprintf("c%d=1", i), "node=a", "huge=" + strings.Repeat("x", maxCookieSize)}
		j.takeFrom(req.URL, &http.Response{Header: http.Header{"Set-Cookie": cookies}})
	}
	j.addTo(req)
	if got := req.Header.Get("Cookie"); len(req.Cookies()) != maxCookies || !strings.Contains(got, "node=a") || strings.Contains(got, "huge") {
		t.Errorf("got %.1000s", got)
	}
}
