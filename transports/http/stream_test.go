package http

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/shared"
)

func TestMessagesWaitForTheHandshake(t *testing.T) {
	seen := make(chan string, 8)
	p := connect(t, serve(t, withSession(func(w http.ResponseWriter, r *http.Request, body string) {
		if r.Header.Get(mcp.HeaderSession) != "s1" || r.Header.Get(mcp.HeaderRevision) != legacy {
			t.Errorf("%s came with %v", r.Method, r.Header)
		}
		if body == initialized {
			time.Sleep(50 * time.Millisecond) // A chance to be overtaken.
		}
		seen <- r.Method + body
		switch {
		case body == ping:
			reply(w, http.StatusOK, mediaJSON, pong)
		case r.Method != http.MethodPost:
			<-r.Context().Done() // Neither a hung GET nor a hung DELETE may hold us up.
		}
	})).URL, "")
	p.openSession()
	p.send(initialized)
	p.abandon(p.send(`{"jsonrpc":"2.0","id":8,"method":"never/sent"}`))
	p.expect(p.send(ping), pong)
	_ = p.conn.Close()

	for _, want := range []string{"POST" + initialized, "GET", "POST" + ping, "DELETE"} {
		if got := next(t, seen); got != want {
			t.Errorf("the server saw %s, want %s", got, want)
		}
	}
	if _, err := p.conn.Receive(); !errors.Is(err, shared.ErrClosed) {
		t.Errorf("Receive after Close: %v", err)
	}
}

func TestFailedHandshakeFailsLaterMessages(t *testing.T) {
	p := connect(t, serve(t, withSession(func(w http.ResponseWriter, _ *http.Request, body string) {
		if body == ping {
			t.Error("the request was sent")
		}
		w.WriteHeader(http.StatusBadGateway)
	})).URL, "")
	p.openSession()
	p.expectFailure(p.send(initialized), shared.Failure{Kind: shared.Unreachable})
	p.expectFailure(p.send(ping), shared.Failure{Kind: shared.Unreachable, NotRun: true})
}

func TestExpiredSession(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
		p := connect(t, serve(t, withSession(func(w http.ResponseWriter, _ *http.Request, _ string) {
			reply(w, status, mediaJSON, errorFor("null"))
		})).URL, "")
		p.openSession()
		p.expectFailure(p.send(ping), shared.Failure{Kind: shared.SessionExpired, NotRun: true})
	}
}

func TestStandaloneStreamReconnects(t *testing.T) {
	var gets atomic.Int32
	resumedFrom := make(chan string, 8)
	p := connect(t, serve(t, withSession(func(w http.ResponseWriter, r *http.Request, _ string) {
		if r.Method != http.MethodGet {
			return
		}
		resumedFrom <- r.Header.Get(headerLastEvent)
		switch gets.Add(1) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			replyEvents(w, "retry: 1\ndata: %s\n\nid: a\ndata: %s\n\n", strings.Repeat("x", sizeLimit+1), note)
		case 3:
			w.WriteHeader(http.StatusBadRequest)
		default:
			replyEvents(w, "data: %s\n\n", ping)
			<-r.Context().Done()
		}
	})).URL, "")
	p.openSession()
	p.send(initialized)
	p.expectFailure(0, shared.Failure{Kind: shared.TooLarge})
	p.expect(0, note)
	p.expect(0, ping)
	for i, want := range []string{"", "", "a", ""} {
		if got := next(t, resumedFrom); got != want {
			t.Errorf("GET %d resumed from %q, want %q", i+1, got, want)
		}
	}
}

func TestFailedResumptionNeverInvitesARetry(t *testing.T) {
	for name, tt := range map[string]struct {
		revision string
		status   int
		wantGets int32
	}{
		"session gone": {legacy, http.StatusNotFound, 1},
		"server down":  {legacy, http.StatusBadGateway, maxSetbacks},
		"nothing new":  {legacy, http.StatusOK, maxSetbacks},
		"modern":       {modern, http.StatusOK, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var gets atomic.Int32
			p := connect(t, serve(t, withSession(func(w http.ResponseWriter, r *http.Request, _ string) {
				if r.Method == http.MethodGet {
					gets.Add(1)
					reply(w, tt.status, "text/event-stream", "")
					return
				}
				replyEvents(w, "id: a\ndata:\n\n")
			})).URL, "")
			p.openSession()
			p.revision = tt.revision
			p.expectFailure(p.send(ping), shared.Failure{Message: "outcome is unknown"})
			if gets.Load() != tt.wantGets {
				t.Errorf("%d attempts to resume, want %d", gets.Load(), tt.wantGets)
			}
		})
	}
}

func TestAbandonClosesTheStream(t *testing.T) {
	const cancelled = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`
	for revision, wantPosts := range map[string]int32{legacy: 1, modern: 0} {
		t.Run(revision, func(t *testing.T) {
			var cancellations atomic.Int32
			closed := make(chan struct{})
			p := connect(t, serve(t, withSession(func(w http.ResponseWriter, r *http.Request, body string) {
				switch body {
				case cancelled:
					cancellations.Add(1)
				case ping:
					replyEvents(w, "id: a\nretry: 1\ndata: %s\n\n", note)
					<-r.Context().Done()
					close(closed)
				default:
					t.Errorf("unexpected %s", r.Method)
				}
			})).URL, revision)
			seq := p.send(ping)
			p.expect(seq, note)
			p.send(cancelled)
			p.abandon(seq)
			next(t, closed)

			// Nobody receives, so this returns only if nothing more is delivered.
			p.conn.(*conn).workers.Wait()
			if err := p.conn.(*conn).ctx.Err(); err != nil || cancellations.Load() != wantPosts {
				t.Errorf("%d cancellations were posted, want %d (connection: %v)", cancellations.Load(), wantPosts, err)
			}
		})
	}
}
