// Package relay carries one client's session to the shared host, and on to the next
// host when that one dies or is replaced. Calls that provably did not run go with
// it, in their order. No other call is ever sent twice.
package relay

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/lines"
	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

const (
	// redialPause keeps a host that dies at once from being started in a loop.
	redialPause = time.Second
	// maxHeld is how much may wait, for a host or for the client, before we stop
	// reading the client's requests.
	maxHeld = 16 << 20
	// lastAnswers lets a script pipe a few requests in, and is well short of any
	// client's patience.
	lastAnswers = 2 * time.Second
)

var errHostEnded = errors.New("the shared host ended")

// Hosts is the way to whichever host is running, as a [control.Place] is.
type Hosts interface {
	// Open starts a host if need be, and Ask does not.
	Open(context.Context, control.Request) (net.Conn, control.Reply, error)
	Ask(context.Context, control.Request) (control.Reply, error)
}

// A Relay joins a client to whichever host is running.
type Relay struct {
	Hosts Hosts
	// Request asks for the client's session.
	Request control.Request
	// Warn tells the user something.
	Warn func(string)

	client   *lines.Conn
	backlogs *backlog.Budget
	// unread is what the client has yet to read.
	unread *backlog.Account
	// limit is the last that a host has given for the size of a message.
	limit atomic.Int64
	// called is signalled at each request.
	called chan struct{}

	// mu keeps the order of messages, and so is held while one is handed to a
	// connection. That never waits long.
	mu      sync.Mutex
	host    *link // nil while there is none
	session *session
}

// Run relays until the client is done or ctx ends. It closes in and out.
func (r *Relay) Run(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	r.Request.Farewell, r.called = true, make(chan struct{}, 1)
	r.backlogs = backlog.NewBudget(func() int { return maxHeld }, lastAnswers)
	r.unread = r.backlogs.Open()
	r.client = lines.New(in, out, func(size int) int { return r.limitFor(ctx, size) }, r.unread)
	defer r.client.Close()
	r.session = newSession(r.backlogs.Open(), func(msg []byte) {
		if _, err := r.client.Write(msg); err != nil {
			hangUp()
		}
	})

	first, err := r.dial(ctx)
	if err != nil && ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	r.host = first
	go r.followHosts(ctx, first)
	ended := make(chan error, 1)
	go func() { ended <- r.readClient(ctx) }()
	select {
	case <-ctx.Done():
	case err = <-ended:
	}
	for until := time.Now().Add(lastAnswers); r.busy() && ctx.Err() == nil && time.Now().Before(until); {
		time.Sleep(5 * time.Millisecond)
	}
	r.unread.Flush(ctx)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (r *Relay) busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.session.calls.byID) > 0
}

func (r *Relay) readClient(ctx context.Context) error {
	for {
		in, err := r.client.Read()
		if err != nil {
			return err
		}
		if host := r.forward(in); host != nil {
			host.unsent.AwaitAtMost(ctx, maxHeld)
		}
		r.session.calls.waiting.AwaitAtMost(ctx, maxHeld)
		r.unread.AwaitAtMost(ctx, r.limitFor(ctx, 0)+maxHeld)
	}
}

// forward returns the host that it sent a line to, if any. A write that fails needs
// no handling: the end of that host will show how much was written.
func (r *Relay) forward(in lines.Message) *link {
	var msg jsonrpc.Message
	var err error
	if in.TooLarge != nil {
		msg.ID, err = jsonrpc.OutlineID(in.Data), jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%v", in.TooLarge)
	} else {
		msg, err = jsonrpc.Read(in.Data)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.session.toClient(jsonrpc.ErrorResponse(msg.ID, err).Raw)
		return nil
	}
	begun := r.session.expect(msg, r.host != nil)
	if r.host != nil {
		whole, _ := r.host.conn.Write(msg.Raw)
		for _, c := range begun {
			r.session.calls.sent(c, whole)
		}
	}
	if msg.IsRequest() || len(begun) > 0 {
		r.signalCall()
	}
	return r.host
}

func (r *Relay) signalCall() {
	select {
	case r.called <- struct{}{}:
	default:
	}
}

// followHosts reads one host after another, until ctx ends.
func (r *Relay) followHosts(ctx context.Context, host *link) {
	for host != nil {
		var watcher sync.WaitGroup
		watcher.Go(func() { r.watch(host) })
		farewell := r.readHost(host)
		r.lose(host, farewell)
		watcher.Wait()

		if farewell.Successor != "" {
			r.Request.Successor = farewell.Successor
		}
		// A session with subscriptions needs a host even if it says nothing.
		unasked := time.After(time.Until(host.opened.Add(redialPause)))
		if farewell.Stopped {
			unasked = nil
		}
		host = r.nextHost(ctx, unasked)
	}
}

// readHost returns at the end of a host. One that said no farewell may have read everything.
func (r *Relay) readHost(host *link) control.Farewell {
	refusesHonestly := host.hello.Has(control.FeatureFarewell)
	for last := (control.Farewell{Read: math.MaxInt64}); ; {
		in, err := host.conn.Read()
		if err != nil {
			return last
		}
		if farewell, ok := control.ParseFarewell(in.Data); ok {
			last = farewell
			continue
		}
		r.mu.Lock()
		if in.TooLarge == nil {
			r.session.observe(in.Data, refusesHonestly)
		} else if c := r.session.calls.find(jsonrpc.OutlineID(in.Data)); c != nil {
			r.session.calls.fail(c, in.TooLarge)
		}
		r.mu.Unlock()
	}
}

// lose settles the calls that were with a host that is gone.
func (r *Relay) lose(host *link, farewell control.Farewell) {
	r.mu.Lock()
	r.host = nil
	r.mu.Unlock()
	host.giveUp(errHostEnded)
	_ = host.conn.Close()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.session.abandon(min(farewell.Read, host.conn.Written()), context.Cause(host.life))
}

// nextHost reaches a host when a request needs one, or else once when unasked fires.
// It returns nil if ctx ends first.
func (r *Relay) nextHost(ctx context.Context, unasked <-chan time.Time) *link {
	for ctx.Err() == nil {
		r.mu.Lock()
		needed, turn := r.session.needsHost(), r.session.calls.turns
		r.mu.Unlock()
		if !needed {
			select {
			case <-ctx.Done():
				return nil
			case <-r.called:
				continue
			case <-unasked:
			}
		}
		host, err := r.dial(ctx)
		if err != nil && r.Request.Successor != "" && ctx.Err() == nil {
			r.Warn("going on without " + r.Request.Successor + ": " + err.Error())
			r.Request.Successor = ""
			host, err = r.dial(ctx)
		}
		if err == nil {
			r.adopt(host)
			return host
		}
		unasked = nil
		if ctx.Err() == nil {
			r.Warn("the shared host will be tried again at the next request: " + err.Error())
			r.mu.Lock()
			r.session.turnAway(turn, err)
			r.mu.Unlock()
		}
	}
	return nil
}

func (r *Relay) adopt(host *link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.host = host
	r.session.resume(func(msg []byte) int64 {
		whole, _ := host.conn.Write(msg)
		return whole
	})
	r.signalCall()
}
