package proc

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func (id ID) open(access uint32) (windows.Handle, bool) {
	handle, err := windows.OpenProcess(access|windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(id.PID))
	if err != nil {
		return 0, false
	}
	if p, ok := describe(id.PID, handle); !ok || p.ID != id {
		_ = windows.CloseHandle(handle)
		return 0, false
	}
	return handle, true
}

// Signal signals the process, if it is still the one that id names.
func (id ID) Signal(s Signal) {
	if s != Kill {
		return
	}
	if handle, ok := id.open(windows.PROCESS_TERMINATE); ok {
		defer windows.CloseHandle(handle)
		_ = windows.TerminateProcess(handle, 1)
	}
}

// Wait returns when the process has ended or ctx is done.
func (id ID) Wait(ctx context.Context) {
	if handle, ok := id.open(0); ok {
		defer windows.CloseHandle(handle)
		for ctx.Err() == nil {
			if state, _ := windows.WaitForSingleObject(handle, 5000); state != uint32(windows.WAIT_TIMEOUT) {
				break
			}
		}
	}
	id.poll(ctx)
}

func (Placement) apply(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

func (c *Child) contain(placement Placement) error {
	if placement == SameGroup {
		return nil
	}
	job, err := windows.CreateJobObject(nil, nil)
	if c.job = uintptr(job); err != nil {
		return fmt.Errorf("creating a job object: %w", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return fmt.Errorf("limiting a job object: %w", err)
	}
	if handle, ok := c.open(windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE); ok {
		defer windows.CloseHandle(handle)
		if err := windows.AssignProcessToJobObject(job, handle); err != nil && c.Alive() {
			return fmt.Errorf("putting a process in a job object: %w", err)
		}
	}
	return nil
}

func (c *Child) release() {
	if c.job != 0 {
		_ = windows.CloseHandle(windows.Handle(c.job))
	}
}

// SignalGroup signals the child's job.
func (c *Child) SignalGroup(s Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s == Kill && !c.reaped && c.job != 0 {
		_ = windows.TerminateJobObject(windows.Handle(c.job), 1)
	}
}

// KillOwnGroup does nothing: the job that the host holds sees to it.
func KillOwnGroup() {}

func (c *Child) peekExit() Exit {
	code := uint32(1)
	if handle, ok := c.open(0); ok {
		defer windows.CloseHandle(handle)
		_ = windows.GetExitCodeProcess(handle, &code)
	}
	return Exit{Success: code == 0, Description: fmt.Sprintf("exited with status %d", code)}
}
