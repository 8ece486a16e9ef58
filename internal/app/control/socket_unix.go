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
func (p Place) listen() (net.Listener, error) {
	path := p.socket()
	if info, err := os.Lstat(filepath.Dir(path)); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; set %s to a shorter path", filepath.Dir(path), state.DirVariable)
	}
	if err := state.MakeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", path)
}

func (p Place) socketDeleted() bool {
	_, err := os.Lstat(p.socket())
	return errors.Is(err, fs.ErrNotExist)
}

func (p Place) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", p.socket())
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED) {
		return nil, ErrNoHost
	} else if err != nil {
		return nil, err
	}
	// We are about to send it our whole environment.
	if err := checkPeer(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// checkPeer fails unless the other end is this user's.
func checkPeer(conn net.Conn) error {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return err
	}
	var uid uint32
	var peerErr error
	if err := errors.Join(raw.Control(func(fd uintptr) { uid, peerErr = peerUID(int(fd)) }), peerErr); err != nil {
		return fmt.Errorf("checking who is on the host's socket: %w", err)
	}
	if int(uid) != os.Geteuid() {
		return fmt.Errorf("the other end of the host's socket is another user's (uid %d)", uid)
	}
	return nil
}

// sealDescriptors keeps what a client left open from reaching the host, which
// would hold the client's pipes and locks long after it had gone.
func sealDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
}

func detach(cmd *exec.Cmd) error {
	cmd.Dir, cmd.SysProcAttr = "/", &unix.SysProcAttr{Setsid: true}
	return cmd.Start()
}
