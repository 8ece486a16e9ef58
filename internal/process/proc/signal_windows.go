package proc

import (
	"context"
	"fmt"

	"golang.org/x/sys/windows"
)

func (id ID) open(access uint32) (windows.Handle, bool) {
	handle, err := windows.OpenProcess(access|windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(id.PID))
	if err != nil {
		return 0, false
	}
	if p, err := describe(id.PID, handle); err != nil || p.ID != id {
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

// KillOwnGroup does nothing: the job that the host holds sees to it.
func KillOwnGroup() {}

func (c *Child) awaitExit() Exit {
	c.Wait(context.Background())
	code := uint32(1)
	if handle, ok := c.open(0); ok {
		defer windows.CloseHandle(handle)
		_ = windows.GetExitCodeProcess(handle, &code)
	}
	return Exit{Success: code == 0, Description: fmt.Sprintf("exited with status %d", code)}
}
