package pluginrpc

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	gorunner "github.com/hashicorp/go-plugin/runner"

	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/tripwire"
	"github.com/mcpherd/mcpherd/shared"
)

// stopMargin is what a plugin's stop may take beyond the grace: the second that
// follows the end of stdin, and some slack.
const stopMargin = 3 * time.Second

// A Program says how to run a plugin.
type Program struct {
	Path string
	// Args starts with the name that the process is to have.
	Args []string
	// Env is its whole environment, but for go-plugin's own variables.
	Env []string
	// Namespaces, if set, are new ones for it to start in. Only Linux has them.
	Namespaces *syscall.SysProcAttr
	// Logger takes the plugin's own output; nil discards it.
	Logger hclog.Logger
	// Secrets are masked in that output, and in the plugin's problems and failures.
	Secrets mask.Set
}

// A Client is the host's side of one plugin process. Its life is [Client.Start],
// [Client.Connect], [Client.Stop] and [Client.Release], in that order; the last
// two are due even if the first fails. Between them the process is dead but not
// reaped, which is when its group and session can be swept safely.
type Client struct {
	// RefusePipes keeps every message on the gRPC stream, as on Windows, even if
	// the plugin could hand over its server's pipes.
	RefusePipes bool

	runner *runner
	client *goplugin.Client
	rpc    pb.TransportClient
	conn   *clientConn
	grace  time.Duration
}

// Start runs the program in a session of its own, and waits for its handshake.
func (c *Client) Start(ctx context.Context, program Program) error {
	c.runner = &runner{cmd: &exec.Cmd{Path: program.Path, Args: program.Args, SysProcAttr: program.Namespaces}, logger: program.Logger, secrets: program.Secrets}
	if program.Logger == nil {
		c.runner.logger = hclog.NewNullLogger()
	}
	var socketDir string
	stopWatching := func() bool { return true }
	c.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:     handshake(),
		Plugins:             goplugin.PluginSet{pluginName: &grpcPlugin{}},
		AllowedProtocols:    []goplugin.Protocol{goplugin.ProtocolGRPC},
		SkipHostEnv:         true,
		AutoMTLS:            runtime.GOOS == "windows", // There it listens on TCP.
		MaxPort:             1,                         // So it tries port 0 first, and takes no port that a program expects.
		UnixSocketConfig:    &goplugin.UnixSocketConfig{TempDir: socketBase()},
		StartTimeout:        math.MaxInt64, // ctx is the limit.
		Logger:              hclog.NewNullLogger(),
		PluginLogBufferSize: 1,
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, dir string) (gorunner.Runner, error) {
			socketDir, c.runner.cmd.Env = dir, slices.Concat(program.Env, cmd.Env)
			if err := c.runner.spawn(); err != nil {
				return nil, err
			}
			// go-plugin takes no context, but every wait of its ends with the process.
			stopWatching = context.AfterFunc(ctx, func() { c.runner.child.Signal(proc.Kill) })
			return c.runner, nil
		},
	})
	err := c.dial()
	// One connection is all that we need, and a killed host leaves no folder.
	removeSocketDir(socketDir)
	if !stopWatching() {
		return fmt.Errorf("%w: the plugin made no handshake%s", context.Cause(ctx), c.runner.quote())
	}
	return err
}

func (c *Client) dial() error {
	protocol, err := c.client.Client()
	if err != nil {
		return c.explain(err)
	}
	dispensed, err := protocol.Dispense(pluginName)
	if err != nil {
		return err
	}
	c.rpc = dispensed.(pb.TransportClient)
	return nil
}

func (c *Client) explain(err error) error {
	if c.runner.child == nil {
		return fmt.Errorf("the plugin could not be started: %w", err)
	}
	if version := c.runner.version.Load(); version != nil {
		if *version != ProtocolVersion {
			return fmt.Errorf("the plugin speaks protocol version %d and this mcpherd speaks %d; upgrade the older of the two", *version, ProtocolVersion)
		}
		return fmt.Errorf("the plugin's handshake failed: %w%s", err, c.runner.quote())
	}
	return fmt.Errorf("the program %s without a handshake, so it may not be an mcpherd plugin%s",
		c.runner.child.Exit().Description, c.runner.quote())
}

// ID returns the plugin's identity, which is zero if it did not start.
func (c *Client) ID() proc.ID {
	if c.runner == nil || c.runner.child == nil {
		return proc.ID{}
	}
	return c.runner.child.ID
}

// PID returns the plugin's process id, which is also that of its group and its
// session; 0 if it did not start.
func (c *Client) PID() int { return c.ID().PID }

// Connect has the plugin start or dial the server. The Conn is also a
// [shared.Abandoner], a [shared.ProcessReporter] and a [shared.PackageReporter],
// and closing it is [Client.Stop]. If req.Log has a Name method, the plugin
// appends to that file once the host is gone.
func (c *Client) Connect(ctx context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	c.grace = req.StopGrace
	c.conn = newClientConn(c, req)
	if err := c.conn.open(ctx); err != nil {
		return nil, err
	}
	return c.conn, nil
}

// Tripwires returns an empty set whose wires the plugin will hold too, or nil if
// the connected plugin holds none. Wires that only the host held would kill the
// server at the host's death, and so cut its graceful stop short.
func (c *Client) Tripwires() *tripwire.Set {
	if !tripwire.Supported || !c.conn.holdsTripwires {
		return nil
	}
	return &tripwire.Set{Share: func(wire tripwire.Wire) { sendTripwire(c.runner.lifeline, wire) }}
}

// Kill ends the plugin at once. [Client.Stop] is still due.
func (c *Client) Kill() {
	if c.PID() != 0 {
		c.runner.child.Signal(proc.Kill)
	}
}

// Stop closes the lifeline, as the host's death would, and waits for the plugin
// to clear its server and exit. A plugin that takes too long is killed. After an
// error, processes may remain for the caller to sweep.
func (c *Client) Stop() error {
	if c.PID() == 0 {
		return nil
	}
	child := c.runner.child
	if c.conn != nil {
		c.conn.closeStdin()
	}
	_ = c.runner.lifeline.Close()
	child.Signal(proc.Continue)
	if !child.ExitedWithin(c.grace + stopMargin) {
		child.Signal(proc.Kill)
		child.ExitedWithin(stopMargin)
		return fmt.Errorf("the plugin did not stop in time, and was killed%s", c.runner.quote())
	}
	if exit := child.Exit(); !exit.Success {
		return fmt.Errorf("the plugin %s%s", exit.Description, c.runner.quote())
	}
	return nil
}

// Release kills whatever is left in the plugin's group, reaps the plugin, and
// frees all that the client holds.
func (c *Client) Release() {
	if c.PID() == 0 {
		return
	}
	child := c.runner.child
	child.SignalGroup(proc.Kill)
	if c.conn != nil {
		c.conn.release()
	}
	_ = c.runner.output.Close()
	if child.Alive() {
		go c.client.Kill() // It would wait for ever on a process that cannot die.
	} else {
		c.client.Kill()
	}
	child.Reap()
}
