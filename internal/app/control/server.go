package control

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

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
	lock    *flock.Flock
	socket  *socket
	started time.Time
	// done is ended with the reason when the host should exit.
	done    context.Context
	finish  context.CancelCauseFunc
	stopped atomic.Bool
	conns   sync.WaitGroup

	mu      sync.Mutex
	clients int
	// visits counts every client that there has been.
	visits int
}

// Done is closed when the host has been told to stop or is unused.
func (s *Server) Done() <-chan struct{} { return s.done.Done() }

// Reason says why [Server.Done] is closed, and is nil until it is.
func (s *Server) Reason() error { return context.Cause(s.done) }

// Serve begins to answer commands.
func (s *Server) Serve(h *host.Host, configuration Configuration) {
	s.mu.Lock()
	s.awaitUse()
	s.mu.Unlock()
	s.conns.Go(func() {
		s.socket.accept(func(conn net.Conn) { s.conns.Go(func() { s.handle(conn, h, configuration) }) })
	})
}

// StopAccepting closes the socket. The place stays claimed until [Server.Close].
func (s *Server) StopAccepting() { s.socket.close() }

// Close gives the place up. It follows the host's own Close.
func (s *Server) Close() error {
	s.StopAccepting()
	s.conns.Wait()
	return s.lock.Close()
}

// admit counts a client in, unless the host is on its way out. The lock makes
// sure that it is never found unused in between.
func (s *Server) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done.Err() != nil {
		return false
	}
	s.clients++
	s.visits++
	return true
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
