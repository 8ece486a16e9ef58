//go:build unix

package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

// maxSocketPath is what macOS allows, less the final NUL.
const maxSocketPath = 103

// socket ignores TMPDIR, on which clients do not agree.
func (p Place) socket() string {
	if path := filepath.Join(resolved(p.dir()), p.name+".sock"); len(path) <= maxSocketPath {
		return path
	}
	return fmt.Sprintf("/tmp/mcpherd-%d/%s.sock", os.Geteuid(), p.name)
}

// listen is called with the host lock held, so any socket there is a dead host's.
func (p Place) listen() (net.Listener, fs.FileInfo, error) {
	path := p.socket()
	if info, err := os.Lstat(filepath.Dir(path)); err == nil && !info.IsDir() {
		return nil, nil, fmt.Errorf("%s is not a folder; set %s to a shorter path", filepath.Dir(path), state.DirVariable)
	}
	if err := state.MakeDir(filepath.Dir(path)); err != nil {
		return nil, nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, nil, err
	}
	listener.SetUnlinkOnClose(false) // By then the file may be another host's.
	file, _ := os.Lstat(path)
	return listener, file, nil
}

// dial also returns the host's pid, or 0 if that is hidden from us.
func (p Place) dial(ctx context.Context) (net.Conn, int, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", p.socket())
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ECONNREFUSED):
		return nil, 0, ErrNoHost
	case err != nil:
		return nil, 0, err
	}
	// We are about to send it our whole environment.
	pid, err := checkPeer(conn)
	if err != nil {
		return nil, 0, errors.Join(err, conn.Close())
	}
	return conn, pid, nil
}

// checkPeer fails unless the other end is this user's.
func checkPeer(conn net.Conn) (pid int, err error) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid uint32
	var peerErr error
	if err := errors.Join(raw.Control(func(fd uintptr) { uid, pid, peerErr = peerOf(int(fd)) }), peerErr); err != nil {
		return 0, fmt.Errorf("checking who is on the host's socket: %w", err)
	}
	if int(uid) != os.Geteuid() {
		return 0, fmt.Errorf("the other end of the host's socket is another user's (uid %d)", uid)
	}
	return pid, nil
}

func maxDescriptors() int {
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, 1<<20))
}

// sealDescriptors keeps what a client left open from reaching the host, which
// would hold the client's pipes and locks long after it had gone.
func sealDescriptors() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	// ReadDir would stat each entry on macOS, and stop at the first kqueue.
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
}

// crashPath is where the runtime's last words go.
func (p Place) crashPath() string { return p.LogPath() }

// WouldDieWithClient is false: a session of its own takes a host out of a client's reach.
func WouldDieWithClient() bool { return false }

func detach(cmd *exec.Cmd) error {
	cmd.Dir, cmd.SysProcAttr = "/", &unix.SysProcAttr{Setsid: true}
	return cmd.Start()
}
