package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/proc"
	"github.com/mcpherd/mcpherd/internal/version"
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
	// Linger, if set, makes this a host on demand: it asks to exit once it has
	// had no client for this long, and makes way for a newer one.
	Linger time.Duration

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

// Done ends, with the reason, when the host has been told to stop or is unused.
func (s *Server) Done() context.Context { return s.done }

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
	if s.clients > 0 || s.Linger == 0 {
		return
	}
	visits := s.visits
	time.AfterFunc(s.Linger, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.visits == visits {
			s.finish(errors.New("it has had no client for " + s.Linger.String()))
		}
	})
}

func (s *Server) clientCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients
}

func (s *Server) handle(conn net.Conn, h *host.Host, configuration Configuration) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(answerPatience))
	if checkPeer(conn) != nil {
		return
	}
	req, err := readLine[Request](conn)
	if err != nil || s.done.Err() != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})

	self, _ := proc.Lookup(os.Getpid())
	reply := Reply{MaxMessageSize: h.MaxMessageSize(), Host: HostInfo{
		Process: self.ID, Version: version.String(), Config: s.place.Config, OnDemand: s.Linger > 0,
		Started: s.started, Clients: s.clientCount(), ConfigError: configuration.Problem(),
	}}
	if err = s.perform(req, &reply, h, configuration); err != nil {
		reply.Error = err.Error()
	}
	if req.Op != Connect || err != nil {
		_ = conn.SetDeadline(time.Now().Add(answerPatience))
		_ = writeLine(conn, reply) // The command may have been interrupted.
		return
	}

	if !s.admit() {
		return // The command takes that for no host, and starts another.
	}
	defer s.dismiss()
	if writeLine(conn, reply) == nil {
		_ = h.Serve(context.Background(), io.NopCloser(conn), farewell{conn, s}, req.client()) // Its end is the client's affair.
	}
}

func (s *Server) perform(req Request, reply *Reply, h *host.Host, configuration Configuration) (err error) {
	reply.Outdated = req.Upgrade && s.Linger > 0 && req.Build.supersedes(s.build)
	if reply.Outdated {
		return errors.New("the shared host is of an older mcpherd")
	}
	if req.Version > protocolVersion && req.Op != Yield && req.Op != Stop {
		return errors.New("the shared host is of an older mcpherd; run `mcpherd stop`, or restart its service")
	}
	switch req.Op {
	case Connect, Servers:
		reply.Names = h.Servers(string(req.Dir))
		if req.Server != "" && !slices.Contains(reply.Names, req.Server) {
			// The file may have gained it a moment ago.
			if _, err := configuration.Reload(); err != nil {
				return fmt.Errorf("%w: %q; the latest %s was refused:\n%w", host.ErrUnknownServer, req.Server, s.place.Config, err)
			}
			reply.Names = h.Servers(string(req.Dir))
			if !slices.Contains(reply.Names, req.Server) {
				return fmt.Errorf("%w: %q; there are %q", host.ErrUnknownServer, req.Server, reply.Names)
			}
		}
	case Status:
		reply.Status = h.Status()
	case Reload:
		reply.Notes, err = configuration.Reload()
	case Restart:
		return h.Restart(s.done, req.Server)
	case Stop:
		if req.Server != "" {
			return h.Stop(s.done, req.Server)
		}
		s.stopped.Store(true)
		s.finish(errors.New("it was told to stop"))
	case Yield:
		if s.Linger == 0 {
			return fmt.Errorf("a host for %s is running already, as process %d", s.place.Config, os.Getpid())
		}
		s.finish(errors.New("another host is taking over"))
	default:
		return fmt.Errorf("the shared host does not know the operation %q; it may be of an older mcpherd", req.Op)
	}
	return err
}

// A farewell says [Goodbye] as it closes, if the host was told to stop.
type farewell struct {
	net.Conn
	server *Server
}

func (f farewell) Close() error {
	if f.server.stopped.Load() {
		_ = f.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(f.Conn, "\n"+Goodbye+"\n") // It is a courtesy.
	}
	return f.Conn.Close()
}
