//go:build darwin || fakexnu

package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// This file and signal_xnu.go are the code for macOS. They reach its kernel only
// through the functions of xnu_darwin.go, which xnu_fake.go imitates on Linux.

// startsAreOrdered is false: XNU stamps a process with the wall clock, which may step back.
const startsAreOrdered = false

// A kinfo is what we need of XNU's kinfo_proc.
type kinfo struct {
	// Process lacks its Session.
	Process
	status unix.WaitStatus
}

func keepsOrphans() bool { return false }

// Realm names the boot in which an [ID] has meaning.
func Realm() (boot, namespace string, err error) {
	boot, err = xnuBootSession()
	return boot, "", unreadable(err)
}

// checkTable fails in a sandbox that hides processes, where every child would seem dead.
func checkTable() error {
	_, selfErr := xnuProcess(os.Getpid())
	_, allErr := xnuProcesses()
	if err := cmp.Or(selfErr, allErr); err != nil {
		return fmt.Errorf("processes cannot be tracked, as the sysctl kern.proc is refused (%w); run mcpherd outside the client's sandbox", err)
	}
	return nil
}

func lookup(pid int) (Process, error) {
	info, err := xnuProcess(pid)
	// The kernel's answer for a free pid is empty, which reaches us as EIO.
	if errors.Is(err, unix.EIO) || err == nil && info.PID != pid {
		return Process{}, errGone
	} else if err != nil {
		return Process{}, err
	}
	return info.withSession(), nil
}

func (info kinfo) withSession() Process {
	info.Session, _ = xnuSession(info.PID) // A zombie has none.
	return info.Process
}

func selectPIDs(test func(pid int) bool) ([]Process, error) {
	table, err := xnuProcesses()
	var found []Process
	for _, info := range table {
		if test(info.PID) {
			found = append(found, info.withSession())
		}
	}
	return found, err
}

func sessionOf(pid int) (int, error) { return xnuSession(pid) }

func readArgs(pid int) ([]string, error) {
	args, _, err := readProcArgs(pid)
	return args, err
}

// readEnviron finds nothing in a restricted program, such as Chrome or /bin/sh.
func readEnviron(pid int) ([]string, error) {
	_, env, err := readProcArgs(pid)
	return env, err
}

func readProcArgs(pid int) (args, env []string, err error) {
	block, err := xnuProcArgs(pid)
	// The process has ended, is ending, or is another user's.
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EIO) {
		return nil, nil, nil
	}
	args, env = parseProcArgs(block)
	return args, env, err
}

// residentMemory is the figure of Activity Monitor, which unlike the resident
// size includes pages that were compressed.
func residentMemory(pid int) uint64 {
	footprint, _ := xnuFootprint(pid) // One that has ended holds nothing.
	return footprint
}
