package pluginrpc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// handshakeLine matches go-plugin's announcement of its address.
var handshakeLine = lazy.Regexp(`^\d+\|(\d+)\|\w+\|`)

// A runner is the plugin's process, in the shape that go-plugin asks for. The
// stock one would share our stdin and process group with the plugin, wait on
// any process that inherits its stderr, and panic over some of its log lines.
type runner struct {
	cmd     *exec.Cmd
	logger  hclog.Logger
	secrets mask.Set

	child    *proc.Child
	lifeline *os.File
	output   *os.File // the plugin's stdout and stderr
	// announcement yields the handshake line, and nothing else.
	announcement *io.PipeReader
	outputRead   chan struct{}
	// version is the protocol version that the plugin announced.
	version atomic.Pointer[int]
	words   lastWords
}

// spawn starts the process, with cmd.Env complete.
func (r *runner) spawn() error {
	lifeline, stdin, err := newLifeline()
	if err != nil {
		return err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, lifeline.Close())
	}
	defer stdout.Close()

	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = stdin, stdout, stdout
	if r.child, err = proc.Start(r.cmd, proc.OwnSession); err != nil {
		return errors.Join(err, lifeline.Close(), output.Close())
	}
	var announce *io.PipeWriter
	r.announcement, announce = io.Pipe()
	r.lifeline, r.output, r.outputRead = lifeline, output, make(chan struct{})
	go r.readOutput(announce)
	go func() {
		<-r.child.Exited()
		_ = announce.Close()
	}()
	return nil
}

func (r *runner) readOutput(announce *io.PipeWriter) {
	defer close(r.outputRead)
	lines := bufio.NewReader(r.output)
	// A long line comes in pieces, and a secret may lie across two.
	masked := mask.Stream{Secrets: r.secrets}
	for {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if match := handshakeLine().FindSubmatch(line); match != nil && r.version.Load() == nil {
			version, _ := strconv.Atoi(string(match[1]))
			r.version.Store(&version)
			_, _ = io.WriteString(announce, string(line)+"\n")
			continue
		}
		if line = masked.Next(line); !more {
			line = slices.Concat(line, masked.End())
		}
		said := r.words.add(string(line))
		r.logger.Debug("plugin output", "line", said)
	}
}

// quote returns the plugin's last output, to be appended to an error.
func (r *runner) quote() string {
	select {
	case <-r.outputRead:
	case <-time.After(50 * time.Millisecond):
	}
	return r.words.quote()
}

// Start does nothing: the process is spawned as the runner is made, so that the
// host knows of it before go-plugin waits for it.
func (r *runner) Start(context.Context) error { return nil }

func (r *runner) Wait(context.Context) error {
	<-r.child.Exited()
	return nil
}

func (r *runner) Kill(context.Context) error {
	r.child.Signal(proc.Kill)
	return nil
}

func (r *runner) Stdout() io.ReadCloser           { return r.announcement }
func (r *runner) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (r *runner) Name() string                    { return r.cmd.Path }
func (r *runner) ID() string                      { return strconv.Itoa(r.child.PID) }
func (r *runner) Diagnose(context.Context) string { return "" }

func (r *runner) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (r *runner) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
