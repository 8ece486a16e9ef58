package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/remote/egress"
)

// systemPaths leave out /System/Volumes, which leads to all data, and Homebrew's var.
const systemPaths = `/usr/bin /usr/lib /usr/libexec /usr/sbin /usr/share /bin /sbin /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes
	/Library/Apple /Library/Frameworks /Library/Developer /Library/Java /etc /var/db/timezone /var/select /nix/store
	/usr/local/bin /usr/local/lib /usr/local/opt /usr/local/Cellar /usr/local/etc
	/opt/homebrew/bin /opt/homebrew/lib /opt/homebrew/opt /opt/homebrew/Cellar /opt/homebrew/etc`

const sandboxExec = "/usr/bin/sandbox-exec"

type system struct{}

func examine(Policy) (system, error) {
	_, err := os.Stat(sandboxExec)
	return system{}, err
}

func (system) admit(_, _ *profile) ([]string, error) { return nil, nil }

// spawn has sandbox-exec apply the profile, and then become the program.
func (b *Box) spawn(ctx context.Context, p profile, proxy *egress.Proxy, cmd *exec.Cmd, placement proc.Placement) (*proc.Child, error) {
	address := new(net.TCPAddr)
	if !p.network.Open {
		var err error
		if address, err = openProxy(ctx, proxy, cmd); err != nil {
			return nil, fmt.Errorf("sandbox: %w", err)
		}
	}
	prefix := slices.Concat([]string{sandboxExec}, seatbeltArguments(p.files, p.network, address.Port), []string{"--"})
	if err := b.tryCanary(prefix, p); err != nil {
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	cmd.Env = withDefault(cmd.Env, "TMPDIR", p.files.temp)
	cmd.Path, cmd.Args = sandboxExec, slices.Concat(prefix, []string{cmd.Path}, cmd.Args[1:])
	return proc.Start(cmd, placement)
}

// tryCanary runs programs of the system under the profile, against decoys of our own.
func (b *Box) tryCanary(prefix []string, p profile) error {
	decoy, err := b.writeDecoy()
	if err != nil {
		return err
	}
	defer os.Remove(decoy) //nolint:errcheck // It goes with the folder at the latest.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	succeeds := func(argv ...string) bool {
		child, err := proc.Start(&exec.Cmd{Path: sandboxExec, Args: slices.Concat(prefix, argv), Dir: "/", Env: []string{}}, proc.SameGroup)
		if err != nil {
			return false
		}
		defer child.Reap()
		return child.Exit().Success
	}
	switch {
	case !succeeds("/bin/cat", os.DevNull):
		return errors.New("sandbox-exec cannot run a program under its profile; mcpherd may be inside another sandbox")
	case succeeds("/bin/cat", decoy):
		return errCanary("read a file")
	case succeeds("/bin/chmod", "400", decoy):
		return errCanary("change a file")
	case !p.network.Open && succeeds("/usr/bin/nc", "-z", "127.0.0.1", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)):
		return errCanary("connect to a port")
	}
	return nil
}
