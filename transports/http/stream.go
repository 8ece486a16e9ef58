package http

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpherd/mcpherd/internal/wire/sse"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second
	// minRetry keeps a stream that says "retry: 1" from making us spin.
	minRetry = 50 * time.Millisecond
	// healthyAge is how long a quiet connection must last to count as working.
	healthyAge = 5 * time.Second
	// maxSetbacks is how many attempts in a row may fail to resume a request.
	maxSetbacks = 4
)

// A stream is one event stream of the server's, over however many connections.
type stream struct {
	conn   *conn
	source source
	events *sse.Reader

	setbacks   int           // connections in a row that failed or brought nothing
	retryAfter time.Duration // what the last refusal asked for
}

func newStream(c *conn, from source) *stream {
	return &stream{conn: c, source: from, events: sse.NewReader(http.NoBody, c.maxMessageSize)}
}

// read delivers the messages of one connection. It returns nil once it has
// delivered the answer.
func (s *stream) read(ctx context.Context, body io.Reader) error {
	s.events.Resume(body)
	start, startID := time.Now(), s.events.LastID()
	for {
		event, err := s.events.Next()
		switch {
		case errors.Is(err, sse.ErrTooLarge) && s.source.id == nil:
			s.conn.deliver(ctx, shared.Incoming{Failure: s.conn.tooLarge()})
		case err != nil:
			// A server that sets a retry delay may be polled for as long as it likes.
			if s.events.LastID() != startID || s.events.Retry() > 0 || time.Since(start) >= healthyAge {
				s.setbacks = 0
			} else {
				s.setbacks++
			}
			return err
		case !event.IsMessage():
		case s.conn.dispatch(ctx, s.source, event.Data):
			return nil
		}
	}
}

func (s *stream) resumable() bool {
	id := s.events.LastID()
	return id != "" && httpguts.ValidHeaderFieldValue(id)
}

// open connects with a GET, from the last event if it can. On failure, lasting
// says that the same request would only fail again.
func (s *stream) open(ctx context.Context) (body io.ReadCloser, failure *shared.Failure, lasting bool) {
	endpoint, session := s.conn.endpoint, s.conn.currentSession()
	header := session.header()
	header.Set("Accept", sse.MediaType)
	if s.resumable() {
		header.Set(headerLastEvent, s.events.LastID())
	}

	resp, failure := endpoint.do(ctx, request{method: http.MethodGet, header: header})
	if failure == nil {
		switch {
		case !succeeded(resp):
			failure, _ = endpoint.refusal(resp, session.id != "")
		case mediaType(resp) != sse.MediaType:
			failure = endpoint.wrongContent(resp)
		default:
			s.retryAfter = 0
			return resp.Body, nil, false
		}
		_ = resp.Body.Close()
		lasting = !mayPass(resp.StatusCode)
	}
	s.setbacks++
	s.retryAfter = failure.RetryAfter
	return nil, failure, lasting
}

// mayPass reports whether a GET that got this status is worth repeating. 409
// comes from a server that has yet to notice the end of the last connection.
func mayPass(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	return status >= 500 && status != http.StatusNotImplemented
}

// pause waits until it is time to reconnect, and reports whether ctx still lasts.
func (s *stream) pause(ctx context.Context) bool {
	delay := max(s.events.Retry(), s.retryAfter, minRetry)
	if s.setbacks > 0 || s.events.Retry() == 0 {
		backoff := min(minBackoff<<min(s.setbacks, 10), maxBackoff)
		delay = max(delay, backoff-rand.N(backoff/4))
	}
	return await(ctx, time.After(delay))
}

// readStream follows a request's stream to the answer. Whatever goes wrong now,
// the server has the request, so no failure here may invite a retry.
func (x *exchange) readStream(ctx context.Context, body io.Reader) *shared.Failure {
	s := newStream(x.conn, x.source())
	err := s.read(ctx, body)
	for err != nil {
		if errors.Is(err, sse.ErrTooLarge) {
			return x.conn.tooLarge()
		}
		if x.modern() || !s.resumable() || s.setbacks >= maxSetbacks || !s.pause(ctx) {
			return outcomeUnknown("the stream from %s ended without an answer: %s", x.conn.endpoint, describe(err))
		}
		resumed, failure, lasting := s.open(ctx)
		if failure == nil {
			err = s.read(ctx, resumed)
			_ = resumed.Close()
		} else if lasting || s.setbacks >= maxSetbacks {
			return outcomeUnknown("the stream ended without an answer, and cannot be resumed (%v)", failure)
		}
	}
	return nil
}

// listen keeps the standalone stream open until Close. The stream is optional,
// so its troubles never end the session. tried is called after each attempt.
func (c *conn) listen(tried func()) {
	s := newStream(c, source{})
	for worked := false; ; {
		body, failure, lasting := s.open(c.ctx)
		tried()
		switch {
		case failure == nil:
			worked = true
			_ = s.read(c.ctx, body) // However it ended, we reconnect.
			_ = body.Close()
		case failure.Kind == shared.NeedsLogin && c.endpoint.login != nil:
			if !await(c.ctx, c.endpoint.login.renewed) {
				return
			}
			s.setbacks = 0
		case lasting && s.resumable():
			s.events.ForgetID() // The server may no longer have that event.
		case lasting:
			if worked {
				c.logf("no longer listening for the server's own messages: %v", failure)
			}
			return
		}
		if !s.pause(c.ctx) {
			return
		}
	}
}
