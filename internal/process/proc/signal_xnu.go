//go:build darwin || fakexnu

package proc

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// Signal signals the process, if it is still the one that id names.
func (id ID) Signal(s Signal) { signalChecked(id, s) }

// Wait returns when the process has ended or ctx is done. It reaps nothing.
func (id ID) Wait(ctx context.Context) {
	for ctx.Err() == nil && id.Alive() {
		// The time limit is only there to notice ctx.
		if ended, err := xnuAwaitExit(id.PID, 5*time.Second); ended || err != nil {
			break
		}
	}
	id.poll(ctx)
}

func (p Placement) apply(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: p == OwnGroup, Setsid: p == OwnSession}
}

func (c *Child) awaitExit() Exit {
	c.Wait(context.Background())
	info, err := xnuProcess(c.PID)
	if err != nil {
		return Exit{Description: "ended"}
	}
	if info.status.Signaled() {
		return Exit{Description: describeExit(0, info.status.Signal())}
	}
	return Exit{Success: info.status.ExitStatus() == 0, Description: describeExit(info.status.ExitStatus(), 0)}
}
