//go:build !fakexnu

package proc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Signal signals the process, if it is still the one that id names.
func (id ID) Signal(s Signal) {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if err != nil {
		signalChecked(id, s)
		return
	}
	// The descriptor pins the process, so the check cannot go stale.
	sent := id.surelyAlive() && unix.PidfdSendSignal(fd, s.number(), nil, 0) == nil
	_ = unix.Close(fd)
	if !sent {
		signalChecked(id, s) // The pidfd may have been the last descriptor.
	}
}

// Wait returns when the process has ended or ctx is done. It reaps nothing.
func (id ID) Wait(ctx context.Context) {
	id.doze(ctx)
	id.poll(ctx)
}

// doze waits for the process's end without holding a thread. It returns early if
// it cannot watch or see the process.
func (id ID) doze(ctx context.Context) {
	if fd, err := unix.PidfdOpen(id.PID, unix.PIDFD_NONBLOCK); err == nil {
		pidfd := os.NewFile(uintptr(fd), "pidfd")
		defer pidfd.Close()
		defer context.AfterFunc(ctx, func() { _ = pidfd.Close() })()
		if conn, err := pidfd.SyscallConn(); err == nil {
			_ = conn.Read(func(uintptr) bool { return !id.surelyAlive() })
		}
	}
}

func (p Placement) apply(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Setsid = p == OwnGroup, p == OwnSession
	if p == OwnSession {
		// A frozen plugin must wake to see that its host is gone.
		cmd.SysProcAttr.Pdeathsig = syscall.SIGCONT
	}
}

// childSiginfo is how siginfo_t is laid out for SIGCHLD.
type childSiginfo struct {
	_      [3]int32
	_      [0]uintptr
	_, _   int32
	status int32
}

// awaitExit leaves the child unreaped, and works without a descriptor.
func (c *Child) awaitExit() Exit {
	const exited = 1 // CLD_EXITED
	c.doze(context.Background())
	var info unix.Siginfo
	if err := unix.Waitid(unix.P_PID, c.PID, &info, unix.WEXITED|unix.WNOWAIT, nil); errors.Is(err, unix.EINTR) {
		return c.awaitExit()
	} else if err != nil {
		return Exit{Description: "ended"}
	}
	status := int((*childSiginfo)(unsafe.Pointer(&info)).status)
	if info.Code == exited {
		return Exit{Success: status == 0, Description: describeExit(status, 0)}
	}
	return Exit{Description: describeExit(0, syscall.Signal(status))}
}
