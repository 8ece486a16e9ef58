package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/base/version"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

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
		Process: self.ID, Version: version.String(), Config: s.place.Config, OnDemand: s.linger > 0,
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
	reply.Outdated = req.Upgrade && s.linger > 0 && req.Build.supersedes(s.build)
	if reply.Outdated {
		return errors.New("the shared host is of an older mcpherd")
	}
	if req.Version > protocolVersion && req.Op != Yield && req.Op != Stop {
		return errors.New("the shared host is of an older mcpherd; run `mcpherd stop`, or restart its service")
	}
	switch req.Op {
	case Connect, Servers:
		reply.Names, err = s.serversFor(req.client(), h, configuration)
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
		if s.linger == 0 {
			return fmt.Errorf("a host for %s is running already, as process %d", s.place.Config, os.Getpid())
		}
		s.finish(errors.New("another host is taking over"))
	default:
		return fmt.Errorf("the shared host does not know the operation %q; it may be of an older mcpherd", req.Op)
	}
	return err
}

// serversFor returns the servers that a client sees, or an error if the one that
// it names is not among them.
func (s *Server) serversFor(client host.Client, h *host.Host, configuration Configuration) ([]string, error) {
	names := h.Servers(client.Dir)
	if client.Server == "" || slices.Contains(names, client.Server) {
		return names, nil
	}
	// The file may have gained it a moment ago.
	if _, err := configuration.Reload(); err != nil {
		return nil, fmt.Errorf("%w: %q; the latest %s was refused:\n%w", host.ErrUnknownServer, client.Server, s.place.Config, err)
	}
	names = h.Servers(client.Dir)
	if !slices.Contains(names, client.Server) {
		return nil, fmt.Errorf("%w: %q; there are %q", host.ErrUnknownServer, client.Server, names)
	}
	return names, nil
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
