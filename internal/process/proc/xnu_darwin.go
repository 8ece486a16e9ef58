package proc

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are all the calls that only macOS has. No test on another system runs
// them, so they decide nothing.

func xnuBootSession() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

func xnuSession(pid int) (int, error) { return unix.Getsid(pid) }

func xnuProcArgs(pid int) ([]byte, error) { return unix.SysctlRaw("kern.procargs2", pid) }

func xnuProcess(pid int) (kinfo, error) {
	raw, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return kinfo{}, err
	}
	return newKinfo(raw), nil
}

func xnuProcesses() ([]kinfo, error) {
	raw, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]kinfo, len(raw))
	for i := range raw {
		table[i] = newKinfo(&raw[i])
	}
	return table, err
}

func newKinfo(raw *unix.KinfoProc) kinfo {
	const zombie = 5 // SZOMB in sys/proc.h
	start := raw.Proc.P_starttime
	return kinfo{status: unix.WaitStatus(raw.Proc.P_xstat), Process: Process{
		ID:     ID{PID: int(raw.Proc.P_pid), Start: uint64(start.Sec)*1e6 + uint64(start.Usec)},
		Parent: int(raw.Eproc.Ppid),
		Group:  int(raw.Eproc.Pgid),
		Name:   unix.ByteSliceToString(raw.Proc.P_comm[:]),
		Zombie: raw.Proc.P_stat == zombie,
	}}
}

// xnuAwaitExit also reports an end if there is no such process.
func xnuAwaitExit(pid int, limit time.Duration) (ended bool, err error) {
	queue, err := unix.Kqueue() // No child inherits one.
	if err != nil {
		return false, err
	}
	defer unix.Close(queue)
	watch := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	n, err := unix.Kevent(queue, watch, make([]unix.Kevent_t, 1), new(unix.NsecToTimespec(int64(limit))))
	if errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return n > 0, err
}

// xnuFootprint is libproc's proc_pid_rusage, which Go cannot call without cgo.
func xnuFootprint(pid int) (uint64, error) {
	const callRusage, version0 = 9, 0 // PROC_INFO_CALL_PIDRUSAGE, RUSAGE_INFO_V0
	// This is rusage_info_v0 of sys/resource.h.
	var usage struct {
		_         [16]byte
		_         [7]uint64
		footprint uint64
		_         [2]uint64
	}
	//nolint:staticcheck // x/sys has no wrapper for this call.
	_, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, callRusage, uintptr(pid), version0, 0, uintptr(unsafe.Pointer(&usage)), 0)
	if errno != 0 {
		return 0, errno
	}
	return usage.footprint, nil
}
