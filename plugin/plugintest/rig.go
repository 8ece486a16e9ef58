package plugintest

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	startLimit     = time.Minute
	stopGrace      = 500 * time.Millisecond
	maxMessageSize = 8 << 20
)

// A rig is the host of one check.
type rig struct {
	t        *testing.T
	actor    string
	patience time.Duration
	program  pluginrpc.Program
	request  shared.ConnectRequest
	refused  map[string]map[string]any
	// pidFile is where the echo server, if run as a program, says who it is.
	pidFile string

	client pluginrpc.Client
	conn   shared.Conn
	seq    uint64
	// incoming is closed at the connection's end, whose cause is then in ended.
	incoming chan shared.Incoming
	ended    error
	log      serverLog
	tree     proc.Tree
}

func newRig(t *testing.T, subject Subject, actor string) *rig {
	t.Helper()
	path, err := exec.LookPath(subject.Command)
	if err != nil {
		t.Fatal(err)
	}
	marker := rand.Text()
	env := environ.Env(os.Environ()).Safe().With(proc.MarkerVariable, marker)
	r := &rig{
		t: t, actor: actor, refused: subject.Refused, pidFile: filepath.Join(t.TempDir(), "pid"), tree: proc.Tree{Marker: marker},
		program: pluginrpc.Program{Path: path, Args: append([]string{path}, subject.Args...), Env: env},
		request: shared.ConnectRequest{
			Server: "echo", Dir: t.TempDir(), StateDir: t.TempDir(), RunDir: t.TempDir(),
			Env: env.With(requestVariable, marker), StopGrace: stopGrace, MaxMessageSize: maxMessageSize,
		},
	}
	t.Cleanup(r.clear)
	return r
}

// clear ends all that the check started, without relying on the plugin.
func (r *rig) clear() {
	if err := (proc.Sweep{Tree: r.tree, Report: func(proc.Signal, []proc.Process) {}}).Run(); err != nil {
		r.t.Error(err)
	}
	_ = r.client.Stop() // The plugin has just been killed.
	r.client.Release()
	if log := r.log.String(); r.t.Failed() && log != "" {
		r.t.Logf("the server's log:\n%s", log)
	}
}

func (r *rig) start(ctx context.Context) error {
	err := r.client.Start(ctx, r.program)
	r.follow(r.client.PID())
	return err
}

// follow notes the plugin and all that is now below it, since a process that
// detaches is hard to find later.
func (r *rig) follow(pluginPID int) {
	if p, ok := proc.Lookup(pluginPID); ok && pluginPID != 0 {
		r.tree.Leader = p.ID
		r.tree.Known = append(r.tree.Known, proc.IDs(proc.Descendants(p.ID))...)
	}
}

// connect starts the plugin, and makes the MCP handshake through it.
func (r *rig) connect() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), startLimit)
	defer cancel()
	if err := r.start(ctx); err != nil {
		return err
	}
	request := r.request
	request.Log = &r.log
	var err error
	if r.conn, err = r.client.Connect(ctx, request); err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	r.incoming = make(chan shared.Incoming)
	go r.readAll()

	err = r.exchangeWithin(startLimit, []byte(initialize))
	r.follow(r.client.PID())
	if err != nil {
		return fmt.Errorf("initialize: %w", err)
	}
	if err := r.send([]byte(initialized)); err != nil {
		return err
	}
	// Once this is answered, nothing is under way that could disturb a check.
	return r.exchangeWithin(startLimit, []byte(ping))
}

func (r *rig) readAll() {
	defer close(r.incoming)
	for {
		msg, err := r.conn.Receive()
		if err != nil {
			r.ended = err
			return
		}
		msg.Data = bytes.Clone(msg.Data)
		select {
		case r.incoming <- msg:
		case <-r.t.Context().Done():
			return
		}
	}
}

func (r *rig) send(message []byte) error {
	r.seq++
	msg := shared.Outgoing{Seq: r.seq, Data: message}
	if r.seq > 1 {
		msg.Revision = revision
	}
	return r.conn.Send(msg)
}

// eventually reports whether the condition comes true within the rig's patience.
func (r *rig) eventually(condition func() bool) bool {
	for deadline := time.Now().Add(r.patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// A serverLog keeps what the plugin logs.
type serverLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *serverLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
