package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/base/version"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// handle hangs up on most requests once the host is stopping. The command takes
// that for no host, and starts another.
func (s *Server) handle(conn net.Conn) {
	defer conn.Close()
	req, conn, err := readRequest(conn)
	if err != nil || s.done.Err() != nil && !req.concernsAStoppingHost() {
		return
	}

	reply := Reply{Features: features, MaxMessageSize: s.host.MaxMessageSize(), Host: s.describe()}
	err = s.perform(req, &reply)
	if err == nil && req.Op == Connect {
		if err = s.admit(); errors.Is(err, errStopping) {
			return
		} else if err == nil {
			defer s.dismiss()
		}
	}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = conn.SetDeadline(time.Now().Add(answerPatience))
	if writeLine(conn, reply) != nil || err != nil || req.Op != Connect {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	session := &sessionConn{Conn: conn, lastWords: func(read int64) string { return s.lastWords(req, read) }}
	_ = s.host.Serve(context.Background(), session, session, req.client()) // Its end is the client's affair.
}

func readRequest(conn net.Conn) (Request, net.Conn, error) {
	_ = conn.SetDeadline(time.Now().Add(answerPatience))
	if _, err := checkPeer(conn); err != nil {
		return Request{}, conn, err
	}
	return readLine[Request](conn)
}

func (s *Server) describe() HostInfo {
	self, _ := proc.Lookup(os.Getpid())
	return HostInfo{
		Process: self.ID, Version: version.String(), Config: s.place.Config, OnDemand: s.linger > 0, Started: s.started,
		Clients: s.clientCount(), ConfigError: s.configuration.Problem(), PendingUpgrade: s.successor().Version, Stopping: s.done.Err() != nil,
		Budget: s.host.Budget(),
	}
}

func (s *Server) perform(req Request, reply *Reply) (err error) {
	if req.Op == Connect && req.Upgrade && s.linger > 0 && req.Build.supersedes(s.build) {
		s.offerUpgrade(req.Build)
		reply.Host = s.describe()
		if reply.Outdated = reply.Host.Stopping; reply.Outdated {
			return errors.New("the shared host is of an older mcpherd")
		}
	}
	if req.Version > protocolVersion && req.Op != Yield && req.Op != Stop {
		return errors.New("the shared host is of an older mcpherd; " + reply.Host.howToUpgrade())
	}
	if err := reply.lacks(req.Needs); err != nil {
		return err
	}
	switch req.Op {
	case Connect, Servers:
		reply.Names, err = s.serversFor(req.client())
		reply.Host.ConfigError = s.configuration.Problem()
	case Reload:
		reply.Notes, err = s.configuration.Reload()
	case Stop:
		if req.Server != "" {
			return steer(s.done, s.host, req, reply)
		}
		s.markStopped()
		s.finish(errors.New("it was told to stop"))
	case Yield:
		if s.linger == 0 {
			return fmt.Errorf("a host for %s is running already, as process %d", s.place.Config, os.Getpid())
		}
		s.finish(errors.New("another host is taking over"))
	default:
		return steer(s.done, s.host, req, reply)
	}
	return err
}

// steer does what a private host can do too.
func steer(ctx context.Context, h *host.Host, req Request, reply *Reply) (err error) {
	switch req.Op {
	case Ping:
	case Status:
		reply.Status = h.Status()
	case Inspect:
		reply.Inspection, err = h.Inspect(req.client())
	case Restart:
		return h.Restart(ctx, req.Server)
	case Stop:
		return h.Stop(ctx, req.Server)
	default:
		return fmt.Errorf("the shared host does not know the operation %q; it may be of an older mcpherd", req.Op)
	}
	return err
}

// serversFor returns the servers that a client sees, or an error if it names a server
// or profile that there is not.
func (s *Server) serversFor(client host.Client) ([]string, error) {
	names, unknown := s.host.ServersFor(client)
	if unknown == nil {
		return names, nil
	}
	// The file may have gained it a moment ago.
	if _, err := s.configuration.Reload(); err != nil {
		err = fmt.Errorf("%w; the latest %s was refused:\n%w", unknown, s.place.Config, err)
		if info := s.describe(); info.PendingUpgrade != "" {
			err = fmt.Errorf("%w\nThe shared host is of an older mcpherd; %s", err, info.howToUpgrade())
		}
		return nil, err
	}
	return s.host.ServersFor(client)
}
