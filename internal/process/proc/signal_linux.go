package proc

import (
	"context"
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
	defer unix.Close(fd)
	// The descriptor pins the process, so the check cannot go stale.
	if id.Alive() && unix.PidfdSendSignal(fd, s.number(), nil, 0) != nil {
		signalChecked(id, s)
	}
}

// Wait returns when the process has ended or ctx is done. It reaps nothing.
func (id ID) Wait(ctx context.Context) {
	if fd, err := unix.PidfdOpen(id.PID, unix.PIDFD_NONBLOCK); err == nil {
		pidfd := os.NewFile(uintptr(fd), "pidfd")
		defer pidfd.Close()
		defer context.AfterFunc(ctx, func() { _ = pidfd.Close() })()
		if conn, err := pidfd.SyscallConn(); err == nil {
			_ = conn.Read(func(uintptr) bool { return !id.Alive() })
		}
	}
	id.poll(ctx)
}

func (p Placement) apply(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: p == OwnGroup, Setsid: p == OwnSession}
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

func (c *Child) peekExit() Exit {
	const exited = 1 // CLD_EXITED
	var info unix.Siginfo
	if err := unix.Waitid(unix.P_PID, c.PID, &info, unix.WEXITED|unix.WNOWAIT, nil); err != nil {
		return Exit{Description: "ended"}
	}
	status := int((*childSiginfo)(unsafe.Pointer(&info)).status)
	if info.Code == exited {
		return Exit{Success: status == 0, Description: describeExit(status, 0)}
	}
	return Exit{Description: describeExit(0, syscall.Signal(status))}
}
