package http

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/sse"
	"github.com/mcpherd/mcpherd/shared"
)

func errorFor(id string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"error":{"code":-32601,"message":"no"}}`
}

func TestAnswers(t *testing.T) {
	for name, tt := range map[string]struct {
		status            int
		contentType, body string
		want              []string
	}{
		"JSON":           {200, "Application/JSON; charset=utf-8", "\uFEFF" + pong + "\r\n", []string{pong}},
		"batch":          {200, mediaJSON, "[" + note + "," + pong + "," + pong + "]", []string{note, pong}},
		"events":         {200, sse.MediaType, "data:\n\ndata: junk\n\ndata: " + note + "\n\nevent: message\ndata: " + pong + "\n\n", []string{note, pong}},
		"other events":   {200, sse.MediaType, "event: x\ndata: " + note + "\n\ndata: " + errorFor("8") + "\n\ndata: " + pong + "\n\n", []string{pong}},
		"404 with error": {404, mediaJSON, errorFor("7"), []string{errorFor("7")}},
		"400, null id":   {400, mediaJSON, errorFor("null"), []string{errorFor("7")}},
		"500 with error": {500, mediaJSON, errorFor("7"), []string{errorFor("7")}},
	} {
		t.Run(name, func(t *testing.T) {
			p := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, tt.status, tt.contentType, tt.body) }).URL, legacy)
			for range 2 { // The second round would meet any leftover of the first.
				seq := p.send(ping)
				for _, want := range tt.want {
					if got := p.expect(seq, want); string(got) != want {
						t.Errorf("got %q, want %q", got, want)
					}
				}
			}
		})
	}
}

func TestFailures(t *testing.T) {
	huge := `{"jsonrpc":"2.0","id":7,"result":"` + strings.Repeat("x", sizeLimit) + `"}`
	for name, tt := range map[string]struct {
		status            int
		contentType, body string
		want              shared.Failure
	}{
		"401":             {401, mediaJSON, errorFor("7"), shared.Failure{Kind: shared.NeedsLogin, NotRun: true}},
		"403":             {403, mediaJSON, errorFor("null"), shared.Failure{NotRun: true}},
		"429":             {429, "", "", shared.Failure{Kind: shared.Throttled, RetryAfter: 3 * time.Second, NotRun: true}},
		"503":             {503, "", "", shared.Failure{Kind: shared.Throttled, RetryAfter: 3 * time.Second}},
		"502":             {502, mediaHTML, secret, shared.Failure{Kind: shared.Unreachable, Message: "HTML page"}},
		"500, null id":    {500, mediaJSON, errorFor("null"), shared.Failure{Kind: shared.Unreachable}},
		"400, other id":   {400, mediaJSON, errorFor(`"server-error"`), shared.Failure{Kind: shared.Rejected, NotRun: true}},
		"404, other JSON": {404, mediaJSON, `{"error":{"code":404}}`, shared.Failure{Kind: shared.Rejected, NotRun: true}},
		"405":             {405, "text/plain", secret, shared.Failure{Kind: shared.Rejected, NotRun: true}},
		"202":             {202, "", "", shared.Failure{Message: "outcome is unknown"}},
		"HTML":            {200, mediaHTML, "<p>", shared.Failure{Message: "HTML page"}},
		"text":            {200, "text/plain", "hi", shared.Failure{Message: "text/plain"}},
		"no answer":       {200, mediaJSON, "{}", shared.Failure{Message: "outcome is unknown"}},
		"stream ends":     {200, sse.MediaType, ": bye\n\n", shared.Failure{Message: "outcome is unknown"}},
		"large JSON":      {200, mediaJSON, huge, shared.Failure{Kind: shared.TooLarge}},
		"large event":     {200, sse.MediaType, "data: " + huge + "\n\n", shared.Failure{Kind: shared.TooLarge}},
	} {
		t.Run(name, func(t *testing.T) {
			p := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "3")
				reply(w, tt.status, tt.contentType, tt.body)
			}).URL, legacy)
			p.expectFailure(p.send(ping), tt.want)
		})
	}
}

func TestRetryAfterDateUsesTheServersClock(t *testing.T) {
	header := http.Header{"Date": {"Mon, 01 Jan 2001 00:00:00 GMT"}, "Retry-After": {"Mon, 01 Jan 2001 00:02:00 GMT"}}
	if got := retryAfter(header); got != 2*time.Minute {
		t.Errorf("got %v, want 2m", got)
	}
}

func TestUnreachable(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	p := connect(t, server.URL, legacy)
	p.expectFailure(p.send(ping), shared.Failure{Kind: shared.Unreachable, NotRun: true, Message: "certificate"})
	server.Close()
	p.expectFailure(p.send(ping), shared.Failure{Kind: shared.Unreachable, NotRun: true, Message: "dial"})
}

// The Idempotency-Key header and a reused connection invite net/http to replay.
func TestPostIsNeverReplayed(t *testing.T) {
	var posts atomic.Int32
	p := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		if posts.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		reply(w, http.StatusOK, mediaJSON, pong)
	}).URL, legacy)
	p.expect(p.send(ping), pong)
	p.expectFailure(p.send(ping), shared.Failure{Message: "outcome is unknown"})
	if posts.Load() != 2 {
		t.Errorf("the server saw %d POSTs, want 2", posts.Load())
	}
}

func TestRedirects(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request left the origin") })
	p := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch to := r.Header.Get("Mcp-Name"); {
		case r.URL.Path == "/mcp/":
			body, _ := io.ReadAll(r.Body)
			if _, password, _ := r.BasicAuth(); string(body) != ping || password != secret || r.Header.Get("X-Token") != secret {
				t.Errorf("after the redirect: %s with %v", body, r.Header)
			}
			reply(w, http.StatusOK, mediaJSON, pong)
		case to == "":
			http.Redirect(w, r, "/mcp/", http.StatusFound)
		default:
			http.Redirect(w, r, to+"?key="+secret, http.StatusTemporaryRedirect)
		}
	}).URL, legacy)
	p.expect(p.send(ping, "Mcp-Name", "/mcp/"), pong)
	p.expectFailure(p.send(ping, "Mcp-Name", elsewhere.URL), shared.Failure{NotRun: true, Message: "another origin, " + elsewhere.URL})
	p.expectFailure(p.send(ping, "Mcp-Name", "/mcp"), shared.Failure{NotRun: true, Message: "more than 5 times"})
	p.expectFailure(p.send(ping), shared.Failure{Message: "302 Found"})
}

func TestSendRefusals(t *testing.T) {
	p := connect(t, serve(t, func(http.ResponseWriter, *http.Request) { t.Error("something was sent") }).URL, legacy)
	err := p.conn.Send(shared.Outgoing{Seq: 1, Data: []byte(ping), Metadata: map[string]string{"Mcp-Name": "a\r\nB: c"}})
	if failure, ok := errors.AsType[*shared.Failure](err); !ok || !failure.NotRun {
		t.Errorf("with a line break in the metadata: %v", err)
	}
	_ = p.conn.Close()
	if err := p.conn.Send(shared.Outgoing{Seq: 2, Data: []byte(ping)}); !errors.Is(err, shared.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}
