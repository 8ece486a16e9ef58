package http

import (
	"context"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

// listenGrace is how long the first requests wait for the standalone stream.
// A server that finds none open drops the requests that it would send on it.
const listenGrace = time.Second

// A handshake holds messages back until a legacy server is ready for them.
// Separate POSTs would otherwise overtake notifications/initialized.
type handshake struct {
	finished  chan struct{}   // closed once the notification is accepted, or has failed
	failure   *shared.Failure // set before finished is closed
	listening chan struct{}   // closed once the standalone stream is open, refused or late
}

// A sendFunc sees one message through, and returns nil if that went well.
type sendFunc func(context.Context) *shared.Failure

func newHandshake() *handshake {
	return &handshake{finished: make(chan struct{}), listening: make(chan struct{})}
}

// finishWith sends notifications/initialized, then opens the standalone stream.
func (h *handshake) finishWith(x *exchange) sendFunc {
	return func(ctx context.Context) *shared.Failure {
		defer close(h.finished)
		h.failure = x.send(ctx)
		if h.failure != nil {
			return h.failure
		}
		if x.conn.currentChannel() != nil {
			close(h.listening)
			return nil
		}
		x.conn.workers.Go(func() {
			release := sync.OnceFunc(func() { close(h.listening) })
			defer time.AfterFunc(listenGrace, release).Stop()
			x.conn.listen(release)
		})
		return nil
	}
}

// after sends a message once the handshake allows it.
func (h *handshake) after(x *exchange) sendFunc {
	return func(ctx context.Context) *shared.Failure {
		if !await(ctx, h.finished) {
			return nil
		}
		if h.failure != nil {
			return notRun(h.failure)
		}
		if x.msg.IsRequest() && !await(ctx, h.listening) {
			return nil
		}
		return x.send(ctx)
	}
}

// await reports whether event came while ctx lasted.
func await[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
