//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

const (
	// enter is the first argument of this binary when it starts in new namespaces.
	enter = "enter-namespaces"
	// filesVariable names the folder of the test's files, in the isolated copy alone.
	filesVariable = "MCPHERD_CLUSTER_FILES"
	nobody        = 65534
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == enter {
		fmt.Fprintln(os.Stderr, execIsolated(os.Args[2:]))
		os.Exit(1)
	}
	m.Run()
}

// rerunIsolated runs the test again with no network but loopback, no cgroups in
// sight, no inherited variables and no privilege: as root, Nomad makes cgroups
// whatever no_cgroups says. The files are copied for it, each under its key.
func rerunIsolated(t *testing.T, files map[string]string) {
	t.Helper()
	env := testkit.NewEnv(t)
	self, err := os.Executable()
	check(t, err)
	files["test"] = self
	check(t, os.Chmod(env.Dir, 0o755))
	for name, source := range files {
		data, err := os.ReadFile(source)
		check(t, err)
		check(t, os.WriteFile(env.Path(name), data, 0o700))
		check(t, os.Chmod(env.Path(name), 0o755))
	}

	uid, gid, root := os.Geteuid(), os.Getegid(), os.Geteuid() == 0
	if root {
		uid, gid = nobody, nobody
	}
	cmd := exec.Command(env.Path("test"), enter, "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=5m")
	cmd.Dir = env.Dir
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", filesVariable + "=" + env.Dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings:                []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings:                []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		GidMappingsEnableSetgroups: root,
		Credential:                 &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)},
		AmbientCaps:                []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN},
	}
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Fatalf("in new user, network and mount namespaces: %v", err)
	}
}

// execIsolated returns only if it fails.
func execIsolated(args []string) error {
	if up, err := linksUp(); err != nil || len(up) > 0 {
		return errors.Join(err, fmt.Errorf("not in a new network namespace: %v are up", up))
	}
	if err := confine.RaiseLoopback(); err != nil {
		return fmt.Errorf("raising loopback: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("none", "/sys/fs/cgroup", "tmpfs", unix.MS_RDONLY, ""); err != nil {
		return fmt.Errorf("hiding cgroups: %w", err)
	}
	runtime.LockOSThread() // Capabilities belong to a thread.
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	return unix.Exec(os.Args[0], append([]string{os.Args[0]}, args...), os.Environ())
}

func linksUp() (names []string, err error) {
	links, err := net.Interfaces()
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 {
			names = append(names, link.Name)
		}
	}
	return names, err
}

// requireIsolation is the last check before an agent starts.
func requireIsolation(t *testing.T) {
	t.Helper()
	up, err := linksUp()
	check(t, err)
	cgroups, err := os.ReadDir("/sys/fs/cgroup")
	check(t, err)
	if len(up) != 1 || up[0] != "lo" || len(cgroups) > 0 || os.Geteuid() == 0 {
		t.Fatalf("not isolated: uid %d, links %v, cgroups %v", os.Geteuid(), up, cgroups)
	}
}

// file returns the copy of a file that was given to [rerunIsolated].
func file(name string) string { return filepath.Join(os.Getenv(filesVariable), name) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
