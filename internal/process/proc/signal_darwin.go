package proc

import (
	"context"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Signal signals the process, if it is still the one that id names.
func (id ID) Signal(s Signal) { signalChecked(id, s) }

// Wait returns when the process has ended or ctx is done. It reaps nothing.
func (id ID) Wait(ctx context.Context) {
	if queue, err := unix.Kqueue(); err == nil {
		defer unix.Close(queue)
		unix.CloseOnExec(queue)
		watch := []unix.Kevent_t{{Ident: uint64(id.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
		for ctx.Err() == nil && id.Alive() {
			// The time limit is only there to notice ctx.
			if n, _ := unix.Kevent(queue, watch, make([]unix.Kevent_t, 1), &unix.Timespec{Sec: 5}); n > 0 {
				break
			}
		}
	}
	id.poll(ctx)
}

func (p Placement) apply(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: p == OwnGroup, Setsid: p == OwnSession}
}

func (c *Child) peekExit() Exit {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", c.PID)
	if err != nil {
		return Exit{Description: "ended"}
	}
	status := syscall.WaitStatus(info.Proc.P_xstat)
	if status.Signaled() {
		return Exit{Description: describeExit(0, status.Signal())}
	}
	return Exit{Success: status.ExitStatus() == 0, Description: describeExit(status.ExitStatus(), 0)}
}
