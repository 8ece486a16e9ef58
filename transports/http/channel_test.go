package http

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/shared"
)

// oldServer speaks HTTP+SSE. It passes on what is posted, and streams what is
// put into events until that is closed.
func oldServer(t *testing.T, endpoint string) (base string, posted <-chan string, events chan<- string) {
	in, out := make(chan string, 8), make(chan string, 8)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.RequestURI() == "/messages?session=1":
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(http.StatusAccepted)
			w.(http.Flusher).Flush()
			in <- string(body)
		case r.Method != http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			replyEvents(w, ": hello\n\nevent: endpoint\ndata: %s\n\n", endpoint)
			for {
				select {
				case data, open := <-out:
					if !open {
						return
					}
					_, _ = io.WriteString(w, "event: message\ndata: "+data+"\n\n")
					w.(http.Flusher).Flush()
				case <-r.Context().Done():
					return
				}
			}
		}
	})
	return server.URL, in, out
}

func TestOldSSEIsDetected(t *testing.T) {
	base, posted, events := oldServer(t, "/messages?session=1")
	p := connect(t, base, "")
	ask := func(text string) uint64 {
		seq := p.send(text)
		if got := next(t, posted); got != text {
			t.Fatalf("the server got %s, want %s", got, text)
		}
		return seq
	}
	seq := ask(initialize)
	events <- `{"jsonrpc":"2.0","id":0,"result":{}}`
	p.expect(seq, `"result"`)
	ask(initialized)

	first, second := ask(ping), ask(strings.Replace(ping, "7", "8", 1))
	events <- strings.Replace(pong, "7", "8", 1)
	events <- note
	events <- pong
	p.expect(second, `"id":8`)
	p.expect(0, note)
	p.expect(first, pong)

	seq = ask(ping)
	events <- strings.Repeat("x", sizeLimit+1)
	p.expectFailure(seq, shared.Failure{Message: "max_message_size"})

	seq = ask(ping)
	close(events)
	p.expectFailure(seq, shared.Failure{Message: "the outcome is unknown"})
	p.expectFailure(p.send(ping), shared.Failure{Kind: shared.SessionExpired, Message: "has ended", NotRun: true})
}

func TestOldSSEStaysWithinTheOrigin(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a message left the origin") })
	base, _, _ := oldServer(t, other.URL+"/messages?key="+secret)
	p := connect(t, base, "")
	p.expectFailure(p.send(initialize), shared.Failure{Message: "another origin", NotRun: true})
}

func TestSSESettingTurnsDetectionOff(t *testing.T) {
	base, posted, _ := oldServer(t, "/messages?session=1")
	never := connectWith(t, "", `{"url":"`+base+`/mcp","sse":false}`)
	never.expectFailure(never.send(initialize), shared.Failure{Kind: shared.Rejected, Message: "405", NotRun: true})

	always := connectWith(t, "", `{"url":"`+base+`/mcp","sse":true}`)
	always.expectFailure(always.send(ping), shared.Failure{Kind: shared.Rejected, Message: "opens with initialize", NotRun: true})
	always.send(initialize)
	next(t, posted)
}
