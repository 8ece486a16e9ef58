package relay

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/lines"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
)

// resultMargin is room for what the host adds to a server's largest message.
const resultMargin = 1 << 20

// A link is the connection to one host.
type link struct {
	conn *lines.Conn
	// unsent is what the host has yet to read.
	unsent *backlog.Account
	// hello is the host's reply to our request for a session.
	hello  control.Reply
	opened time.Time
	// life is ended with the cause if we give the host up.
	life   context.Context
	giveUp context.CancelCauseFunc
	// heard is set whenever the host says anything.
	heard atomic.Bool
}

func (r *Relay) dial(ctx context.Context) (*link, error) {
	socket, hello, err := r.Hosts.Open(ctx, r.Request)
	if err != nil {
		return nil, err
	}
	r.Request.Resumed = true
	r.limit.Store(int64(hello.MaxMessageSize))
	if problem := hello.Host.ConfigError; problem != "" {
		r.Warn("the shared host has refused the latest " + hello.Host.Config + ":\n" + problem)
	}
	l := &link{unsent: r.backlogs.Open(), hello: hello, opened: time.Now()}
	l.life, l.giveUp = context.WithCancelCause(ctx)
	// The combined list may be larger than any one server's message.
	limit := func(size int) int { return 4*r.limitFor(l.life, (size-resultMargin+3)/4) + resultMargin }
	l.conn = lines.New(pacedReader{socket, l, r.unread}, socket, limit, l.unsent)
	context.AfterFunc(l.life, func() { _ = socket.Close() })
	return l, nil
}

// A pacedReader reads the host no faster than the client reads us. A client's
// backlog is then the host's to bound, and the host sees how it moves.
type pacedReader struct {
	net.Conn
	link   *link
	unread *backlog.Account
}

func (p pacedReader) Read(buf []byte) (int, error) {
	if held := p.unread.Held(); held > backlog.Short {
		p.unread.AwaitAtMost(p.link.life, held-backlog.Piece)
		buf = buf[:min(len(buf), backlog.Piece)]
	}
	n, err := p.Conn.Read(buf)
	p.link.heard.Store(true)
	return n, err
}

// limitFor returns the host's limit on a message. A reload may have raised that, so
// it asks before it holds the limit against a message of this size.
func (r *Relay) limitFor(ctx context.Context, size int) int {
	if int64(size) > r.limit.Load() {
		// Only a running host knows it.
		if socket, reply, err := r.Hosts.Open(ctx, control.Request{Op: control.Servers, Resumed: true}); err == nil {
			_ = socket.Close()
			r.limit.Store(int64(reply.MaxMessageSize))
		}
	}
	return int(r.limit.Load())
}

// watch gives up a host that is frozen while calls wait for it. Its own timeouts
// are frozen with it.
func (r *Relay) watch(l *link) {
	for {
		select {
		case <-l.life.Done():
			return
		case <-r.called:
		}
		for busy := true; busy; busy = r.busy() {
			l.heard.Store(false)
			select {
			case <-l.life.Done():
				return
			case <-time.After(control.PingPause):
			}
			if l.heard.Load() || !r.busy() {
				continue
			}
			_, err := r.Hosts.Ask(l.life, control.Request{Op: control.Ping})
			if _, frozen := errors.AsType[*control.FrozenError](err); frozen && !l.heard.Load() {
				l.giveUp(err)
			}
		}
	}
}
