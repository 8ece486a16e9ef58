package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"
)

// Whatever its placement, each child leads a job object, which its descendants
// cannot leave. The job is killed when the child ends, and by the system when
// we do. So a sweep waits out its grace only for a child that still runs, and
// may be acting on the end of its stdin; and no helper keeps a dead child's
// pipes open, which matters because pipes have no deadlines here.

// jobs is the set of the children whose job is open. It is global as the handle
// table itself is.
var jobs sync.Map

// apply has the child start suspended, so that it can start nothing before it
// is in its job.
func (p Placement) apply(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_NO_WINDOW
	// A built-in plugin starts nothing unasked, and is safer awake: should we
	// die before it is in its job, it can see that and exit.
	if self, _ := Self(); p != OwnSession || cmd.Path != self {
		cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	}
}

func (c *Child) contain(Placement) error {
	err := c.enterJob()
	if err == nil {
		err = (&process.Process{Pid: int32(c.PID)}).Resume()
	}
	// A child that has ended needs no job, and its exit tells more than we could.
	if err != nil && c.Alive() {
		return fmt.Errorf("starting a process in a job object: %w", err)
	}
	go func() {
		<-c.exited
		c.SignalGroup(Kill)
	}()
	return nil
}

func (c *Child) enterJob() error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	c.job = uintptr(job)
	jobs.Store(c, true)

	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	var assignErr error
	err = c.process.WithHandle(func(handle uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(handle))
	})
	return errors.Join(err, assignErr)
}

func (c *Child) release() {
	if _, open := jobs.LoadAndDelete(c); open {
		_ = windows.CloseHandle(windows.Handle(c.job))
	}
}

// SignalGroup signals the child's job.
func (c *Child) SignalGroup(s Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s == Kill && !c.reaped && c.job != 0 {
		_ = windows.TerminateJobObject(windows.Handle(c.job), 1) // Callers look again to see what it did.
	}
}

// jobLeaders maps the pid of each process in one of our jobs to its leader's.
func jobLeaders() map[int]int {
	leaders := map[int]int{}
	for key := range jobs.Range {
		child := key.(*Child)
		for _, pid := range child.jobMembers() {
			leaders[int(pid)] = child.PID
		}
	}
	return leaders
}

// jobMembers lists the pids in the child's job and in the jobs nested in it.
func (c *Child) jobMembers() []uintptr {
	c.mu.Lock()
	defer c.mu.Unlock()
	// JOBOBJECT_BASIC_PROCESS_ID_LIST is this header, and then a word for each pid.
	type header struct{ assigned, listed uint32 }
	const word = unsafe.Sizeof(uintptr(0))
	for words := 64; !c.reaped; words *= 4 {
		list := make([]uintptr, words)
		err := windows.QueryInformationJobObject(windows.Handle(c.job), windows.JobObjectBasicProcessIdList,
			uintptr(unsafe.Pointer(&list[0])), uint32(words)*uint32(word), nil)
		counts := (*header)(unsafe.Pointer(&list[0]))
		if !errors.Is(err, windows.ERROR_MORE_DATA) {
			return list[unsafe.Sizeof(*counts)/word:][:counts.listed]
		}
	}
	return nil
}
