package control

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
)

// A Configuration is the file that a server's host was made from.
type Configuration interface {
	// Reload puts it in force again, and returns its warnings.
	Reload() (notes string, err error)
	// Problem says why it was last refused; "" if it was not.
	Problem() string
}

// A Server is the host's end of the socket.
type Server struct {
	// linger, if set, makes this a host on demand: it asks to exit once it has
	// had no client for this long, and makes way for a newer one.
	linger time.Duration

	place   Place
	build   Build
	logger  hclog.Logger
	socket  *socket
	started time.Time
	limits  ConnectionLimits
	// These two are set by Serve.
	host          *host.Host
	configuration Configuration

	// done is ended with the reason when the host should exit, and stopped when a
	// command has told it to.
	done, stopped context.Context
	finish        context.CancelCauseFunc
	markStopped   context.CancelFunc
	keeper, conns sync.WaitGroup

	mu      sync.Mutex
	clients int
	// visits counts every client that there has been.
	visits int
	// newer is the build whose upgrade is pending; zero if there is none.
	newer Build
}

func newServer(place Place, linger time.Duration, logger hclog.Logger) *Server {
	s := &Server{linger: linger, place: place, build: thisBuild(), logger: logger, started: time.Now(), limits: Limits()}
	s.done, s.finish = context.WithCancelCause(context.Background())
	s.stopped, s.markStopped = context.WithCancel(context.Background())
	return s
}

// Done is closed when the host should exit.
func (s *Server) Done() <-chan struct{} { return s.done.Done() }

// Reason says why [Server.Done] is closed, and is nil until it is.
func (s *Server) Reason() error { return context.Cause(s.done) }

// Stopped ends when a command tells the host to stop, which may follow [Server.Done].
func (s *Server) Stopped() context.Context { return s.stopped }

// Serve begins to answer commands.
func (s *Server) Serve(h *host.Host, configuration Configuration) {
	s.host, s.configuration = h, configuration
	s.mu.Lock()
	s.awaitUse()
	s.mu.Unlock()
	s.keeper.Go(func() {
		if err := s.socket.keep(s.done); err != nil {
			s.finish(err)
		}
	})
	slots := make(chan struct{}, s.limits.Open)
	s.conns.Go(func() {
		s.socket.accept(func(conn net.Conn) {
			slots <- struct{}{}
			s.conns.Go(func() {
				s.handle(conn)
				<-slots
			})
		})
	})
}

// Finish closes [Server.Done]. From then on the host takes no client, and only
// says that it is stopping.
func (s *Server) Finish(reason error) { s.finish(reason) }

// Close gives the place up, and lets clients read their last answers. It follows
// the host's own Close.
func (s *Server) Close() error {
	s.finish(errStopping)
	s.keeper.Wait()
	defer s.conns.Wait()
	return s.socket.close()
}

var errStopping = errors.New("the host is stopping")

// admit counts a client in, unless the host is full or on its way out. The lock
// makes sure that it is never found unused in between.
func (s *Server) admit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.done.Err() != nil:
		return errStopping
	case s.clients >= s.limits.Served:
		return s.limits.Refusal()
	}
	s.clients++
	s.visits++
	return nil
}

func (s *Server) dismiss() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients--
	s.awaitUse()
}

// awaitUse ends a host on demand if no client comes. The caller holds s.mu.
func (s *Server) awaitUse() {
	if s.clients > 0 || s.linger == 0 {
		return
	}
	visits := s.visits
	time.AfterFunc(s.linger, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.visits == visits {
			s.finish(errors.New("it has had no client for " + s.linger.String()))
		}
	})
}

func (s *Server) clientCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients
}
