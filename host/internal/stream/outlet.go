package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpherd/mcpherd/internal/lines"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// How many notifications, of what size, wait for a stalled client to catch up.
const (
	maxPostponed     = 256
	maxPostponedSize = 4 << 10
)

// An outlet carries all that a session sends, and is the [gateway.Responder] of
// each request. A client that stalls with its backlog full keeps its session: it
// misses logs and progress, and gets errors in place of results.
type outlet struct {
	ctx    context.Context
	conn   *lines.Conn
	unread *backlog.Account
	// hangUp ends the session.
	hangUp context.CancelCauseFunc

	mu        sync.Mutex
	postponed []string
}

func (o *outlet) Send(msg []byte) bool {
	_, err := o.conn.Offer(msg)
	if errors.Is(err, lines.ErrBehind) {
		return o.postpone(msg)
	}
	return o.sent(err)
}

func (o *outlet) Finish(answer []byte) {
	if answer == nil {
		return
	}
	_, err := o.conn.Offer(answer)
	if errors.Is(err, lines.ErrBehind) {
		// There is no more than one of these for each request in flight.
		_, err = o.conn.Write(jsonrpc.Discarded(answer))
	}
	o.sent(err)
}

// sent takes a client that cannot be written to for gone.
func (o *outlet) sent(err error) bool {
	if err != nil {
		o.hangUp(fmt.Errorf("%w: %w", ErrClientGone, err))
	}
	return err == nil
}

// postpone keeps word of a change, which a client would otherwise never learn of.
func (o *outlet) postpone(msg []byte) bool {
	if len(msg) > maxPostponedSize {
		return false
	}
	if m := jsonrpc.Split(msg); m.IsRequest() || m.Method == mcp.Progress || m.Method == mcp.LogMessage {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.postponed) == 0 {
		go o.catchUp()
	}
	if !slices.Contains(o.postponed, string(msg)) && len(o.postponed) < maxPostponed {
		o.postponed = append(o.postponed, string(msg))
	}
	return true
}

func (o *outlet) catchUp() {
	o.unread.AwaitAtMost(o.ctx, backlog.Short)
	o.mu.Lock()
	postponed := o.postponed
	o.postponed = nil
	o.mu.Unlock()
	for _, msg := range postponed {
		_, err := o.conn.Write([]byte(msg))
		o.sent(err)
	}
}
