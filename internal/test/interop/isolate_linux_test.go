//go:build interop

package interop

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// enterNetwork is the first argument of this binary when it is started in a new
// network namespace. The rest is the command to run there.
const enterNetwork = "enter-network"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == enterNetwork {
		fmt.Fprintln(os.Stderr, execOnLoopback(os.Args[2:]))
		os.Exit(1)
	}
	m.Run()
}

// isolated returns a command for a client that would otherwise call its maker.
// It runs in a new network namespace that has only loopback, and inherits no
// variable but PATH, so it finds no login either.
func isolated(t *testing.T, env *testkit.Env, command ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	inNamespace := func(command ...string) *exec.Cmd {
		cmd := env.Command(self, append([]string{enterNetwork}, command...)...)
		cmd.Env = append(env.Vars(), "PATH="+os.Getenv("PATH"))
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
		if os.Geteuid() != 0 {
			cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
		return cmd
	}
	if output, err := inNamespace("true").CombinedOutput(); err != nil {
		need(t, fmt.Errorf("cannot make a network namespace: %w: %s", err, output))
	}
	return inNamespace(command...)
}

// execOnLoopback returns only if it fails.
func execOnLoopback(command []string) error {
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 {
			return errors.New("not in a new network namespace: " + link.Name + " is up")
		}
	}
	if err := confine.RaiseLoopback(); err != nil {
		return err
	}
	path, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return unix.Exec(path, command, os.Environ())
}

func TestIsolatedHasOnlyLoopbackAndNoSecrets(t *testing.T) {
	t.Setenv("SOME_API_KEY", "secret")
	const script = `console.log(Object.keys(os.networkInterfaces()).join(), process.env.SOME_API_KEY, process.env.HOME)`
	env := testkit.NewEnv(t)
	output, err := isolated(t, env, program(t, "node"), "-e", script).CombinedOutput()
	if want := "lo undefined " + env.Home + "\n"; err != nil || string(output) != want {
		t.Errorf("got %q, %v; want %q", output, err, want)
	}
}
