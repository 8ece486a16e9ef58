// Package stdio runs an MCP server as a child process. It is all of the two
// stdio transports but their choice of [Containment].
package stdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/internal/bypass"
)

const (
	// eofGrace is how long a server gets to exit by itself once stdin is closed.
	eofGrace = time.Second
	// lastWords is how long output is awaited after the server's end. It only
	// runs out if a child still holds the pipe.
	lastWords = 100 * time.Millisecond
	// refusalTime is how soon an engine's command fails if its daemon is down.
	refusalTime = 10 * time.Second
)

// Containment says where the server stands, and so how its tree is found.
type Containment struct {
	Placement proc.Placement
	// Subreaper says that every descendant stays below this process.
	Subreaper bool
	// SearchByMarker also looks through all processes for the start's marker.
	SearchByMarker bool
}

// A Server is a running server, and the [shared.Conn] to it.
type Server struct {
	shared.Conn
	req   shared.ConnectRequest
	notes ledger.Notes
	pkg   *bypass.Package
	child *proc.Child
	began time.Time
	sweep proc.Sweep
	// subreaper is [Containment.Subreaper].
	subreaper bool

	stdin, stdout, stderr *os.File
	handedOver            atomic.Bool
	stderrRead            chan struct{}
	stopAttending         func()
	close                 func() error
}

// Start runs the server that req describes.
func Start(ctx context.Context, req shared.ConnectRequest, containment Containment) (*Server, error) {
	settings, err := parseSettings(req)
	if err != nil {
		return nil, err
	}
	if settings.Sandbox != nil && containment.Placement != proc.OwnGroup {
		return nil, errors.New("a sandbox needs the stdio-watchdog transport")
	}
	planned, err := settings.plan(ctx, req)
	if err != nil {
		return nil, err
	}
	cmd, notes := planned.cmd, planned.notes
	if len(notes.Spare) > 0 || notes.Container != nil {
		if err := notes.Write(req.RunDir); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	self, ok := proc.Lookup(os.Getpid())
	if !ok {
		return nil, proc.ErrUnreadable
	}
	s := &Server{req: req, began: time.Now(), subreaper: containment.Subreaper, notes: notes, pkg: planned.pkg, stderrRead: make(chan struct{})}
	if err := s.spawn(planned.start, cmd, containment.Placement); err != nil {
		s.pkg.NeverRan()
		return nil, err
	}
	s.Conn = shared.NewStreamConn(s.stdout, s.stdin, req.MaxMessageSize)
	s.sweep = s.planSweep(self.ID, containment, settings.Spare)
	s.stopAttending = s.pkg.Attend(s.child)
	s.close = sync.OnceValue(s.stop)
	go func() {
		defer close(s.stderrRead)
		_, _ = io.Copy(req.Log, s.stderr)
	}()
	go func() {
		<-s.child.Exited()
		time.Sleep(lastWords)
		_ = s.stdout.SetReadDeadline(time.Now())
	}()
	return s, nil
}

// spawn uses plain pipes: those of exec.Cmd are closed by Wait, which can lose
// the last reply.
func (s *Server) spawn(start starter, cmd *exec.Cmd, placement proc.Placement) error {
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	errRead, errWrite, errErr := os.Pipe()
	defer closeAll(inRead, outWrite, errWrite)
	s.stdin, s.stdout, s.stderr = inWrite, outRead, errRead
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inRead, outWrite, errWrite

	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		s.child, err = start(cmd, placement)
	}
	if err != nil {
		closeAll(s.stdin, s.stdout, s.stderr)
	}
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s exists but cannot run; is the interpreter on its first line missing? (%w)", cmd.Path, err)
	}
	return err
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // It may be nil, or closed already.
	}
}

func (s *Server) planSweep(self proc.ID, containment Containment, spare []string) proc.Sweep {
	sweep := proc.Sweep{
		Tree:      proc.Tree{Known: []proc.ID{self}, Spare: spare, Unspared: s.child.ID},
		Grace:     s.req.StopGrace,
		Subreaper: containment.Subreaper,
		Report: func(signal proc.Signal, processes []proc.Process) {
			fmt.Fprintf(s.req.Log, "mcpherd: sent %s to %v: still running when the server was to stop\n", signal, processes)
		},
	}
	if containment.Placement == proc.OwnGroup {
		sweep.Group = s.child
	}
	if !containment.Subreaper {
		sweep.Tree.Leader = self
	}
	if containment.SearchByMarker {
		sweep.Tree.Marker = environ.Env(s.req.Env).Get(proc.MarkerVariable)
	}
	return sweep
}

// Processes implements [shared.ProcessReporter]. An id of our own namespace would
// mean another process to the host, which finds the server below us in any case.
func (s *Server) Processes() []int {
	if confine.IsInit() {
		return nil
	}
	return []int{s.child.PID}
}

// HandOver implements [shared.PipeConn]. Our copy of stdout stays open, so that
// a server which outlives the host is not cut down by SIGPIPE as it cleans up.
func (s *Server) HandOver(send func(stdin, stdout *os.File) error) error {
	if err := send(s.stdin, s.stdout); err != nil {
		return err
	}
	s.handedOver.Store(true)
	closeAll(s.stdin)
	holdUnwatched(s.stdout)
	return nil
}

// Receive implements [shared.Conn]. Its last error tells how the server ended.
func (s *Server) Receive() (shared.Incoming, error) {
	if !s.handedOver.Load() {
		msg, err := s.Conn.Receive()
		if !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) {
			return msg, err
		}
		if !s.child.ExitedWithin(eofGrace) {
			return msg, errors.New("the server closed its stdout")
		}
	}
	exit := s.child.Exit()
	s.awaitStderr()
	return shared.Incoming{}, fmt.Errorf("the server %s", exit.Description)
}

func (s *Server) awaitStderr() {
	select {
	case <-s.stderrRead:
	case <-time.After(lastWords):
	}
}

// Forward passes a signal on to the server's group, or to the server alone if
// helpers in that group are to be spared.
func (s *Server) Forward(signal proc.Signal) {
	if len(s.sweep.Tree.Spare) > 0 {
		s.child.Signal(signal)
	} else {
		s.child.SignalGroup(signal)
	}
}

// Close implements [shared.Conn].
func (s *Server) Close() error { return s.close() }

func (s *Server) stop() error {
	s.stopAttending()
	if !s.subreaper {
		// Look first: children are lost with their parent.
		s.sweep.Tree.Known = append(s.sweep.Tree.Known, proc.IDs(proc.Descendants(s.child.ID))...)
	}
	// The host may have seen others, before they detached. On Windows none can, and
	// it has also seen our own console, which must not be waited for.
	if !s.subreaper && runtime.GOOS != "windows" {
		s.sweep.Tree.Known = append(s.sweep.Tree.Known, ledger.Seen(s.req.RunDir)...)
	}
	closeAll(s.stdin)
	if s.child.ExitedWithin(eofGrace) && s.notes.Container != nil {
		s.notes.Container.Refused = !s.child.Exit().Success && time.Since(s.began) < refusalTime
	}
	err := s.sweep.Run()
	s.child.ExitedWithin(lastWords)
	s.child.Reap()
	s.awaitStderr()
	closeAll(s.stdout, s.stderr)
	return errors.Join(err, s.removeContainer())
}

// removeContainer comes last: the engine's command has passed on EOF and TERM,
// which gave the container its grace, but KILL ends only the command.
func (s *Server) removeContainer() error {
	logPath := state.LogPath(s.req.StateDir, s.req.Server)
	_, err := s.notes.RemoveContainer(context.Background(), s.req.RunDir, logPath, "still there when the server was to stop")
	return err
}
