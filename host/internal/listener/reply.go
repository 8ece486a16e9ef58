package listener

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/sse"
)

const (
	// primingRevision is the first whose clients take an event with an id and no data.
	primingRevision = "2025-11-25"
	// primingDelay is how long an answer may take and still come as plain JSON, which
	// cannot be resumed.
	primingDelay = time.Second
)

// A reply is the answer to one HTTP request. It writes nothing, not even a
// status, before its first message: that decides between JSON and an event
// stream, and some errors have a status of their own.
type reply struct {
	writer  http.ResponseWriter
	request *http.Request
	limits  Limits
	mailbox *mailbox
	// news is signalled when the mailbox has more for us.
	news chan struct{}
	// streams, if set, are where a legacy client could resume this one. stream is its
	// name there, once it has one, and position the last letter that the client has.
	streams  *streams
	stream   string
	position int

	acceptsJSON, acceptsEvents bool
	// acceptSilence says that there may be nothing to answer.
	acceptSilence bool
	// events is set once the reply is an event stream.
	events *sse.Writer
}

func (h *Handler) newReply(w http.ResponseWriter, r *http.Request) *reply {
	out := &reply{writer: w, request: r, limits: h.limits, news: make(chan struct{}, 1), acceptsJSON: len(r.Header["Accept"]) == 0}
	for _, header := range r.Header["Accept"] {
		for accepted := range strings.SplitSeq(header, ",") {
			switch mediaType(accepted) {
			case jsonType, "application/*":
				out.acceptsJSON = true
			case sse.MediaType, "text/*":
				out.acceptsEvents = true
			case "*/*":
				out.acceptsJSON, out.acceptsEvents = true, true
			}
		}
	}
	out.mailbox = &mailbox{unread: h.unread.Open(), answerOnly: !out.acceptsEvents, news: out.news}
	return out
}

// deliver writes what comes to the mailbox, until the last of it or the client's
// departure. status, if set, sees the answer first and chooses its status.
func (r *reply) deliver(status func(answer []byte) int) {
	defer r.mailbox.leave(r.news)
	silence := r.limits.Keepalive
	if r.takesPriming() {
		silence = min(silence, primingDelay)
	}
	quiet := time.NewTimer(silence)
	defer quiet.Stop()
	for err := error(nil); err == nil; quiet.Reset(r.limits.Keepalive) {
		next, over, ok := r.await(quiet.C)
		switch {
		case !ok:
			return
		case over:
			r.finishUnanswered()
			return
		case next.data == nil && r.acceptsEvents:
			err = r.beginEvents().WriteComment("keepalive")
		case next.data == nil:
		case next.answer:
			if r.writeAnswer(next, status) == nil {
				r.mailbox.written(r.news)
			}
			return
		default:
			if err = r.writeEvent(next); err == nil {
				r.mailbox.written(r.news)
			}
		}
	}
}

// await returns the next letter, or none if quiet fires first. It reports false if
// the client has gone.
func (r *reply) await(quiet <-chan time.Time) (next letter, over, ok bool) {
	for {
		if next, over = r.mailbox.peek(r.news); over || next.data != nil {
			return next, over, true
		}
		select {
		case <-r.request.Context().Done():
			return next, false, false
		case <-quiet:
			return next, false, true
		case <-r.news:
		}
	}
}

func (r *reply) takesPriming() bool {
	return r.streams != nil && r.request.Header.Get(mcp.HeaderRevision) >= primingRevision
}

func (r *reply) finishUnanswered() {
	if r.events == nil && (r.acceptSilence || !r.acceptsEvents) {
		r.writer.WriteHeader(http.StatusAccepted)
	} else {
		r.streams = nil
		r.beginEvents() // It was cancelled, and an empty stream says just that.
	}
}

func (r *reply) writeAnswer(answer letter, status func([]byte) int) error {
	code := http.StatusOK
	if status != nil {
		code = status(*answer.data)
	}
	if r.events != nil || !r.acceptsJSON && code == http.StatusOK {
		return r.writeEvent(answer)
	}
	r.writer.Header().Set("Content-Type", jsonType)
	r.writer.Header().Set("Content-Length", strconv.Itoa(len(*answer.data)))
	r.writer.WriteHeader(code)
	_, err := r.Write(*answer.data)
	return err
}

func (r *reply) writeEvent(l letter) error {
	events, event := r.beginEvents(), sse.Event{Type: "message", Data: *l.data}
	if r.stream != "" {
		event.ID = eventID(r.stream, l.number)
	}
	return events.WriteEvent(event)
}

func (r *reply) beginEvents() *sse.Writer {
	if r.events == nil {
		header := r.writer.Header()
		header.Set("Content-Type", sse.MediaType)
		header.Set("Cache-Control", "no-cache, no-transform")
		header.Set("X-Accel-Buffering", "no")
		r.writer.WriteHeader(http.StatusOK)
		r.Flush()
		r.events = sse.NewWriter(r)
		if r.streams != nil && r.stream == "" {
			r.stream = r.streams.add(r.mailbox, requestStream)
		}
		if r.takesPriming() {
			_ = r.events.WriteEvent(sse.Event{ID: eventID(r.stream, r.position)}) // A failure shows in the next write.
		}
	}
	return r.events
}

// Write drops a client that stalls, but not one that is merely far away.
func (r *reply) Write(p []byte) (written int, err error) {
	control := http.NewResponseController(r.writer)
	for written < len(p) && err == nil {
		_ = control.SetWriteDeadline(time.Now().Add(r.limits.Stall)) // An embedder's writer may have none.
		var n int
		n, err = r.writer.Write(p[written:min(written+stride, len(p))])
		written += n
		r.mailbox.unread.Release(0) // It is slow, and has not stalled.
	}
	return written, err
}

// Flush implements [http.Flusher]. A failure shows in the next write.
func (r *reply) Flush() { _ = http.NewResponseController(r.writer).Flush() }
