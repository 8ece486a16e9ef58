package http

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/sse"
	"github.com/mcpherd/mcpherd/shared"
)

// endpointPatience is how long a stream may take to name its endpoint.
const endpointPatience = 20 * time.Second

// A channel is a session of the old HTTP+SSE. One stream brings all of the
// server's messages, and its first event says where ours go. The session ends
// with the stream.
type channel struct {
	conn   *conn
	target *url.URL

	mu sync.Mutex
	// waiting holds the unanswered requests. It is nil once the stream has ended.
	waiting map[*exchange]chan<- *shared.Failure
}

func (c *conn) currentChannel() *channel {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.channel
}

// openChannel fails as [shared.Rejected] if the server has no such stream. ctx
// bounds the opening alone.
func (c *conn) openChannel(ctx context.Context) (*channel, *shared.Failure) {
	life, hangUp := context.WithCancel(c.ctx)
	defer context.AfterFunc(ctx, hangUp)()
	resp, failure := c.endpoint.do(life, request{method: http.MethodGet, header: http.Header{"Accept": {sse.MediaType}}}) //nolint:bodyclose // end does.
	if failure != nil {
		hangUp()
		return nil, failure
	}
	end := func() {
		hangUp()
		_ = resp.Body.Close()
	}

	defer time.AfterFunc(endpointPatience, hangUp).Stop()
	events := sse.NewReader(resp.Body, c.maxMessageSize)
	target, failure := c.endpoint.readTarget(resp, events)
	if failure != nil {
		end()
		return nil, notRun(failure)
	}
	ch := &channel{conn: c, target: target, waiting: map[*exchange]chan<- *shared.Failure{}}
	c.mu.Lock()
	c.channel = ch
	c.mu.Unlock()
	c.workers.Go(func() {
		defer end()
		ch.read(events)
	})
	return ch, nil
}

func (e *endpoint) readTarget(resp *http.Response, events *sse.Reader) (*url.URL, *shared.Failure) {
	if !succeeded(resp) {
		failure, _ := e.refusal(resp, false)
		return nil, e.explain(failure, resp)
	}
	if mediaType(resp) != sse.MediaType {
		return nil, failf(shared.Rejected, "%v", e.wrongContent(resp))
	}
	event, err := events.Next()
	if err != nil || event.Type != "endpoint" {
		return nil, failf(shared.Rejected, "the stream from %s does not begin with the endpoint event of HTTP+SSE", e)
	}
	target, err := resp.Request.URL.Parse(strings.TrimSpace(string(event.Data)))
	switch {
	case err != nil:
		return nil, failf(shared.Other, "the endpoint event from %s holds no valid URL", e)
	case !remote.SameOrigin(e.URL, target):
		return nil, failf(shared.Other, "%s wants its messages at another origin, %s; if you trust it, set url to that origin", e, e.Show(target.String()))
	}
	return target, nil
}

func (ch *channel) read(events *sse.Reader) {
	for {
		switch event, err := events.Next(); {
		case errors.Is(err, sse.ErrTooLarge):
			// It may have been the answer to any of them.
			ch.failAll(outcomeUnknown("%v", ch.conn.tooLarge()), false)
		case err != nil:
			ch.failAll(outcomeUnknown("the stream from %s ended without an answer: %s", ch.conn.endpoint, describe(err)), true)
			return
		case event.IsMessage():
			ch.dispatch(event.Data)
		}
	}
}

func (ch *channel) dispatch(data []byte) {
	c := ch.conn
	for msg := range c.messagesIn(data) {
		switch {
		case !msg.IsResponse():
			c.deliver(c.ctx, shared.Incoming{Data: msg.Raw.Clone()})
		case msg.ID.Exists():
			if x, outcome := ch.claim(msg); x != nil {
				c.deliverAnswer(c.ctx, x.source(), msg.Raw.Clone())
				outcome <- nil
			}
		}
	}
}

// claim takes the request that a response answers, if that still waits.
func (ch *channel) claim(response jsonrpc.Message) (*exchange, chan<- *shared.Failure) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	for x, outcome := range ch.waiting {
		if _, ok := x.source().answer(response); ok {
			delete(ch.waiting, x)
			return x, outcome
		}
	}
	return nil, nil
}

func (ch *channel) failAll(failure *shared.Failure, ended bool) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	for _, outcome := range ch.waiting {
		outcome <- failure
	}
	clear(ch.waiting)
	if ended {
		ch.waiting = nil
	}
}

// admit reports whether the session lives, and if so notes a request as waiting.
func (ch *channel) admit(x *exchange, outcome chan<- *shared.Failure) bool {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.waiting != nil && x.msg.IsRequest() {
		ch.waiting[x] = outcome
	}
	return ch.waiting != nil
}

// withdraw reports whether the request was still waiting.
func (ch *channel) withdraw(x *exchange) bool {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	_, waited := ch.waiting[x]
	delete(ch.waiting, x)
	return waited
}

// post sends a message, and waits until the stream has brought its answer.
func (ch *channel) post(ctx context.Context, x *exchange) *shared.Failure {
	outcome := make(chan *shared.Failure, 1)
	if !ch.admit(x, outcome) {
		return notRun(failf(shared.SessionExpired, "the stream from %s has ended, and with it the session", ch.conn.endpoint))
	}
	failure := ch.submit(ctx, x)
	if !x.msg.IsRequest() {
		return failure
	}
	if failure != nil {
		// The stream may have settled the request before its POST failed.
		settled := !ch.withdraw(x)
		if !settled || failure.NotRun {
			return failure
		}
	}
	select {
	case failure = <-outcome:
		return failure
	case <-ctx.Done():
		ch.withdraw(x)
		return nil
	}
}

func (ch *channel) submit(ctx context.Context, x *exchange) *shared.Failure {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	endpoint := ch.conn.endpoint
	resp, failure := endpoint.do(ctx, request{method: http.MethodPost, header: x.header(), body: x.msg.Raw, target: ch.target})
	if failure != nil {
		return failure
	}
	defer func() { _ = resp.Body.Close() }()
	if !succeeded(resp) {
		failure, _ = endpoint.refusal(resp, x.msg.Method != mcp.Initialize)
		return endpoint.explain(failure, resp)
	}
	drain(resp, hangUp)
	return nil
}
