// Package relay carries one client's session to the shared host, and to the next
// host when that one dies or is replaced.
package relay

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/base/linger"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	// redialPause keeps a host that dies at once from being started in a loop.
	redialPause = time.Second
	// maxTries bounds the sends and dials that one line may cause.
	maxTries = 5
)

var (
	errHostDied = errors.New("the shared host ended during the call, whose outcome is unknown")
	errNotSent  = errors.New("the call was not sent: the shared host keeps ending; see `mcpherd logs`")
)

// A Relay joins a client to whichever host is running.
type Relay struct {
	Client shared.Conn
	// Dial reaches another host, starting it if need be.
	Dial   func(context.Context) (shared.Conn, error)
	Logger hclog.Logger

	// hangUp ends the run.
	hangUp context.CancelFunc

	// dialing is held while a host is reached and brought up to date.
	dialing sync.Mutex

	mu      sync.Mutex
	host    shared.Conn // nil while there is none
	session session
}

// Run relays until the client is done or ctx ends, starting with host.
func (r *Relay) Run(ctx context.Context, host shared.Conn) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	r.host, r.session, r.hangUp = host, newSession(), hangUp
	go r.readHost(ctx, host)

	ended := make(chan error, 1)
	go func() { ended <- r.readClient(ctx) }()
	var err error
	select {
	case <-ctx.Done():
	case err = <-ended:
	}
	linger.While(ctx, r.busy)
	hangUp()
	if host := r.currentHost(); host != nil {
		_ = host.Close()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// tell sends the client a message of our own.
func (r *Relay) tell(msg []byte) { r.toClient(shared.Outgoing{Data: msg}) }

// pass sends the client a message of the host's. The caller holds r.mu.
func (r *Relay) pass(msg []byte) { r.toClient(r.frame(msg)) }

// frame lets a message be written together with those of other calls in flight.
// A stream on which that fails is noticed by its next reader or writer. The caller
// holds r.mu.
func (r *Relay) frame(msg []byte) shared.Outgoing {
	if len(r.session.calls) == 0 {
		return shared.Outgoing{Data: msg}
	}
	return shared.Outgoing{Data: msg, Deferred: func(error) {}}
}

func (r *Relay) toClient(msg shared.Outgoing) {
	if r.Client.Send(msg) != nil {
		r.hangUp()
	}
}

func (r *Relay) busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.session.calls) > 0
}

func (r *Relay) currentHost() shared.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.host
}

func (r *Relay) readClient(ctx context.Context) error {
	for {
		in, err := r.Client.Receive()
		if err != nil {
			return err
		}
		if in.Failure != nil {
			r.tell(jsonrpc.ErrorResponse(jsonrpc.OutlineID(in.Data), jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%v", in.Failure)).Raw)
		} else if err := r.forward(ctx, in.Data); err != nil {
			for data := range jsonrpc.Unbatch(in.Data) {
				if msg := jsonrpc.Split(data); msg.IsRequest() {
					r.tell(jsonrpc.ErrorResponse(msg.ID, err).Raw)
				}
			}
		}
	}
}

// forward sends a line to the host, and to another if that one provably did not
// get it. After an error, the requests in it are still to be answered.
func (r *Relay) forward(ctx context.Context, line []byte) error {
	for range maxTries {
		r.mu.Lock()
		host, out := r.host, r.frame(line)
		// Only a request is worth starting a host for.
		needsHost := host == nil && hasRequest(line)
		if !needsHost {
			r.session.expect(line)
		}
		r.mu.Unlock()
		switch {
		case needsHost:
			if err := r.redial(ctx); err != nil {
				return err
			}
		case host == nil || !r.send(host, out):
			return nil
		}
	}
	return errNotSent
}

// send reports whether the line is to be sent again, to another host.
func (r *Relay) send(host shared.Conn, out shared.Outgoing) (again bool) {
	err := host.Send(out)
	if err == nil {
		return false
	}
	failure, _ := errors.AsType[*shared.Failure](err)
	r.mu.Lock()
	again = failure != nil && failure.NotRun && r.host == host && r.session.retract(out.Data)
	r.mu.Unlock()
	r.lose(host)
	return again
}

func (r *Relay) readHost(ctx context.Context, host shared.Conn) {
	connected, stopped := time.Now(), false
	for {
		in, err := host.Receive()
		if err != nil {
			break
		}
		stopped = string(in.Data) == control.Goodbye
		if stopped {
			continue
		}
		// Under the lock, so that the loss of the host cannot answer a call too.
		r.mu.Lock()
		switch {
		case r.host != host:
		case in.Failure != nil:
			r.session.fail(jsonrpc.OutlineID(in.Data), in.Failure, r.pass)
		default:
			r.session.observe(in.Data, r.pass)
		}
		r.mu.Unlock()
	}
	r.lose(host)
	if stopped || ctx.Err() != nil {
		return
	}
	time.Sleep(time.Until(connected.Add(redialPause)))
	if err := r.redial(ctx); err != nil && ctx.Err() == nil {
		r.Logger.Warn("the shared host will be tried again at the next request", "error", err)
	}
}

// lose answers for a host that is gone.
func (r *Relay) lose(host shared.Conn) {
	_ = host.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.host == host {
		r.host = nil
		for _, msg := range r.session.abandon(errHostDied) {
			r.tell(msg.Raw)
		}
	}
}

func (r *Relay) redial(ctx context.Context) error {
	r.dialing.Lock()
	defer r.dialing.Unlock()
	if r.currentHost() != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	host, err := r.Dial(ctx)
	if err != nil {
		return err
	}
	r.Logger.Info("carrying on with a new shared host")
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, msg := range r.session.replay() {
		_ = host.Send(shared.Outgoing{Data: msg}) // The reader notices a host that is gone already.
	}
	r.host = host
	go r.readHost(ctx, host)
	return nil
}
