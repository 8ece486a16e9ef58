package listener

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/sse"
)

// A reply is the answer to one HTTP request. It writes nothing, not even a
// status, before its first message: that decides between JSON and an event
// stream, and some errors have a status of their own.
type reply struct {
	writer  http.ResponseWriter
	request *http.Request
	limits  Limits
	mailbox *mailbox

	acceptsJSON, acceptsEvents bool
	// acceptSilence says that there may be nothing to answer.
	acceptSilence bool
	// events is set once the reply is an event stream.
	events *sse.Writer
}

func (h *Handler) newReply(w http.ResponseWriter, r *http.Request) *reply {
	out := &reply{writer: w, request: r, limits: h.limits, acceptsJSON: len(r.Header["Accept"]) == 0}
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
	out.mailbox = &mailbox{limit: h.gateway.MaxMessageSize(), answerOnly: !out.acceptsEvents, news: make(chan struct{}, 1)}
	return out
}

// deliver writes what comes to the mailbox, until the last of it or the client's
// departure. status, if set, sees the answer first and chooses its status.
func (r *reply) deliver(status func(answer []byte) int) {
	defer r.mailbox.Finish(nil)
	quiet := time.NewTimer(r.limits.Keepalive)
	defer quiet.Stop()
	for {
		var err error
		select {
		case <-r.request.Context().Done():
			return
		case <-quiet.C:
			if r.acceptsEvents {
				err = r.beginEvents().WriteComment("keepalive")
			}
		case <-r.mailbox.news:
			d := r.mailbox.take()
			for _, msg := range d.messages {
				if err == nil {
					err = r.beginEvents().WriteEvent(sse.Event{Type: "message", Data: *msg})
				}
				letters.Put(msg)
			}
			if d.last && err == nil {
				r.finish(d.answer, status)
				return
			}
		}
		if err != nil {
			return
		}
		quiet.Reset(r.limits.Keepalive)
	}
}

func (r *reply) finish(letter *[]byte, status func([]byte) int) {
	if letter == nil {
		if r.events == nil && (r.acceptSilence || !r.acceptsEvents) {
			r.writer.WriteHeader(http.StatusAccepted)
		} else {
			r.beginEvents() // It was cancelled, and an empty stream says just that.
		}
		return
	}
	defer letters.Put(letter)
	answer, code := *letter, http.StatusOK
	if status != nil {
		code = status(answer)
	}
	// If these writes fail, there is nobody left to tell.
	if r.events != nil || !r.acceptsJSON && code == http.StatusOK {
		_ = r.beginEvents().WriteEvent(sse.Event{Type: "message", Data: answer})
		return
	}
	r.writer.Header().Set("Content-Type", jsonType)
	r.writer.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	r.writer.WriteHeader(code)
	_, _ = r.Write(answer)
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
	}
	return written, err
}

// Flush implements [http.Flusher]. A failure shows in the next write.
func (r *reply) Flush() { _ = http.NewResponseController(r.writer).Flush() }
