// Package sandbox confines a server to the files and hosts that its block lists.
//
// The watchdog stays free, since it must sweep, and is the server's proxy. On Linux
// one of its threads enters the confinement, forks the server and ends, so a sandbox
// costs no process. On macOS, sandbox-exec becomes the server.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"

	"github.com/mcpherd/mcpherd/internal/process/cmdline"
	"github.com/mcpherd/mcpherd/internal/process/container"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/egress"
	"github.com/mcpherd/mcpherd/shared"
)

// Policy is the JSON form of a sandbox block.
type Policy struct {
	Read    []string `json:"read"`
	Write   []string `json:"write"`
	Network []string `json:"network"`

	AcceptLandlockOnly bool `json:"accept_landlock_only"`
	Trace              bool `json:"trace"`
}

// A Server is what a box is made for.
type Server struct {
	shared.ConnectRequest
	// Command is as the user wrote it, resolved. [New] changes its environment.
	Command *exec.Cmd
	// Declared are the variables that its block sets, and EnvFile is its env_file.
	Declared map[string]string
	EnvFile  string
}

// A Box is the sandbox of one start. It lasts as long as this process.
type Box struct {
	system  system
	journal *journal
	runDir  string
	// server and installer are what each of the two may do.
	server, installer profile
	// userEnv has the user's proxy, of which the server must not learn.
	userEnv environ.Env
}

// A profile is what one confined program may do.
type profile struct {
	files   layout
	network egress.Rules
	trace   bool
}

// New checks that the policy can be enforced here, and prepares the private folders.
func New(policy Policy, server Server) (box *Box, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("sandbox: %w", err)
		}
	}()
	cmd := server.Command
	network, err := egress.Parse(policy.Network)
	if err != nil {
		return nil, err
	}
	if container.IsEngine(cmd.Path) || cmdline.Program(cmd.Path) == "nerdctl" {
		return nil, errors.New("a container is started by its engine, outside any sandbox of ours; remove the block, and confine it with the engine's flags")
	}
	b := &Box{runDir: server.RunDir, userEnv: cmd.Env, journal: &journal{runDir: server.RunDir, log: server.Log}}
	if b.system, err = examine(policy); err != nil {
		return nil, err
	}
	private, err := makePrivateFolders(server)
	if err != nil {
		return nil, err
	}
	files, err := planLayout(policy, server, private)
	if err != nil {
		return nil, err
	}
	registries := registriesOf(cmd)
	b.server = profile{files: files, network: network, trace: policy.Trace}
	b.installer = profile{files: files.forInstaller(), network: egress.Trusting(registries.hosts)}
	b.installer.network.Open = network.Open
	gaps, err := b.system.admit(&b.server, &b.installer)
	if err != nil {
		return nil, err
	}
	cmd.Env = privateEnvironment(server, private.home, network.Open)
	cmd.Env = slices.Concat(registries.variables, cmd.Env)
	return b, b.journal.open(gaps)
}

// Start is [proc.Start] for the server.
func (b *Box) Start(cmd *exec.Cmd, placement proc.Placement) (*proc.Child, error) {
	if !b.server.network.Open {
		cmd.Env = withDefault(cmd.Env, "NODE_USE_ENV_PROXY", "1") // Else Node's fetch ignores it.
	}
	return b.start(b.server, cmd, placement)
}

// StartInstaller is [proc.Start] for a launcher that is to install the server's
// package. It reaches the registry and no other host, and writes only to its home.
func (b *Box) StartInstaller(cmd *exec.Cmd, placement proc.Placement) (*proc.Child, error) {
	return b.start(b.installer, cmd, placement)
}

// UserEnv is the server's environment as it would be without a sandbox.
func (b *Box) UserEnv() environ.Env { return b.userEnv }

// InstallerDir is a folder for the files that an installer must read.
func (b *Box) InstallerDir() string { return b.installer.files.handouts }

func (b *Box) start(p profile, cmd *exec.Cmd, placement proc.Placement) (*proc.Child, error) {
	ctx, closeDoors := context.WithCancel(context.Background())
	proxy := &egress.Proxy{
		Rules: p.network, Denied: b.journal.deny, Upstream: remote.ProxyOf(b.userEnv.Get),
		Resolve: net.DefaultResolver.LookupNetIP, Dial: new(net.Dialer).DialContext,
	}
	child, err := b.spawn(ctx, p, proxy, cmd, placement)
	if err != nil {
		closeDoors()
		return nil, err
	}
	// What an install script leaves behind loses the registry.
	go func() {
		<-child.Exited()
		closeDoors()
	}()
	return child, nil
}
