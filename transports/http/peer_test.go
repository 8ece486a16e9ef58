package http

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/sse"
	"github.com/mcpherd/mcpherd/shared"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	legacy = "2025-11-25"
	modern = "2026-07-28"

	// secret is in every test's URL and headers, and must be in no failure.
	secret    = "hunter2"
	sizeLimit = 4096
	patience  = 30 * time.Second

	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"roots":{}},"clientInfo":{"name":"test","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	ping        = `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	pong        = `{"jsonrpc":"2.0","id":7,"result":{}}`
	note        = `{"jsonrpc":"2.0","method":"notifications/message"}`
)

// A peer plays the host.
type peer struct {
	t        *testing.T
	conn     shared.Conn
	revision string
	seq      uint64
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func connect(t *testing.T, base, revision string) *peer {
	t.Helper()
	raw, _ := json.Marshal(remote.Settings{
		URL:     strings.Replace(base, "://", "://user:"+secret+"@", 1) + "/mcp?key=" + secret,
		Headers: map[string]string{"X-Token": secret + "\n", "Idempotency-Key": "1", "accept": "text/plain"},
	})
	p := connectWith(t, "", string(raw))
	p.revision = revision
	return p
}

func connectWith(t *testing.T, stateDir, settings string) *peer {
	t.Helper()
	conn, err := Transport{}.Connect(t.Context(), shared.ConnectRequest{
		Server: "my server", Settings: []byte(settings), StateDir: stateDir, MaxMessageSize: sizeLimit,
	})
	if err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(patience, func() { _ = conn.Close() })
	t.Cleanup(func() {
		watchdog.Stop()
		_ = conn.Close()
	})
	return &peer{t: t, conn: conn}
}

// send passes on a message, and metadata as pairs of name and value.
func (p *peer) send(text string, metadata ...string) uint64 {
	p.t.Helper()
	p.seq++
	msg := shared.Outgoing{Seq: p.seq, Data: []byte(text), Revision: p.revision, Metadata: map[string]string{}}
	for i := 0; i < len(metadata); i += 2 {
		msg.Metadata[metadata[i]] = metadata[i+1]
	}
	if err := p.conn.Send(msg); err != nil {
		p.t.Fatal(err)
	}
	clear(msg.Data) // Send may keep no reference.
	return p.seq
}

func (p *peer) abandon(seq uint64) { p.conn.(shared.Abandoner).Abandon(seq) }

func (p *peer) receive(seq uint64) shared.Incoming {
	p.t.Helper()
	in, err := p.conn.Receive()
	if err != nil || in.Seq != seq {
		p.t.Fatalf("got seq %d (%s, %v, %v), want %d", in.Seq, in.Data, in.Failure, err, seq)
	}
	return in
}

func (p *peer) expect(seq uint64, part string) []byte {
	p.t.Helper()
	in := p.receive(seq)
	if in.Failure != nil || !strings.Contains(string(in.Data), part) {
		p.t.Fatalf("got %s (failure: %v), want %s", in.Data, in.Failure, part)
	}
	return in.Data
}

// expectFailure takes want.Message as a part of the message.
func (p *peer) expectFailure(seq uint64, want shared.Failure) {
	p.t.Helper()
	in := p.receive(seq)
	if in.Failure == nil {
		p.t.Fatalf("got %s, want a failure", in.Data)
	}
	got := *in.Failure
	if !strings.Contains(got.Message, want.Message) || !strings.Contains(got.Message, "/mcp") || strings.Contains(got.Message, secret) {
		p.t.Errorf("the message %q should hold %q and the URL, and no secret", got.Message, want.Message)
	}
	if want.Message = got.Message; got != want {
		p.t.Errorf("got %#v, want %#v", got, want)
	}
}

// openSession makes the first half of a legacy handshake.
func (p *peer) openSession() {
	p.t.Helper()
	p.revision = ""
	p.expect(p.send(initialize), `"result"`)
	p.revision = legacy
}

// withSession answers initialize, and passes on the rest with its body.
func withSession(next func(w http.ResponseWriter, r *http.Request, body string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if string(body) != initialize {
			next(w, r, string(body))
			return
		}
		w.Header().Set(mcp.HeaderSession, "s1")
		reply(w, http.StatusOK, mediaJSON, `{"jsonrpc":"2.0","id":0,"result":{}}`)
	}
}

func reply(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func replyEvents(w http.ResponseWriter, format string, args ...any) {
	reply(w, http.StatusOK, sse.MediaType, fmt.Sprintf(format, args...))
	w.(http.Flusher).Flush()
}

func next[T any](t *testing.T, events <-chan T) T {
	t.Helper()
	select {
	case event := <-events:
		return event
	case <-time.After(patience):
		t.Fatal("the server never got that far")
		panic("unreachable")
	}
}
