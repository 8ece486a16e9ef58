package proc

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"unsafe"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"
)

// startsAreOrdered has to be assumed: an orphan keeps its parent's pid, and only
// the times tell it from the child of that pid's next holder.
const startsAreOrdered = true

// Realm is empty: a creation time on Windows is not reused after a boot.
func Realm() (boot, namespace string, err error) { return "", "", nil }

func checkTable() error { return nil }

func lookup(pid int) (Process, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	// The pid is free, or has passed to another user.
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) || errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return Process{}, errGone
	} else if err != nil {
		return Process{}, err
	}
	defer windows.CloseHandle(handle)
	return describe(pid, handle)
}

func describe(pid int, handle windows.Handle) (Process, error) {
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &exited, &kernel, &user); err != nil {
		return Process{}, err
	}
	state, _ := windows.WaitForSingleObject(handle, 0)
	return Process{ID: ID{PID: pid, Start: uint64(created.Nanoseconds())}, Zombie: state == windows.WAIT_OBJECT_0}, nil
}

func selectPIDs(test func(pid int) bool) (found []Process, failure error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(snapshot)
	leaders := jobLeaders()
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if !test(int(entry.ProcessID)) {
			continue
		}
		p, err := lookup(int(entry.ProcessID))
		if !errors.Is(err, errGone) {
			failure = cmp.Or(failure, err)
		}
		p.Parent, p.Name = int(entry.ParentProcessID), windows.UTF16ToString(entry.ExeFile[:])
		if err != nil || p.Zombie || isOwnConsole(p) {
			continue
		}
		// A job's leader counts as the parent of its orphans, as a subreaper would be.
		if leader, inJob := leaders[p.PID]; inJob && p.PID != leader && leaders[p.Parent] != leader {
			p.Parent = leader
		}
		found = append(found, p)
	}
	if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		failure = cmp.Or(failure, err)
	}
	return found, failure
}

// isOwnConsole recognises the child that Windows gives a process to serve its
// console. It ends when we do, so a sweep of our children must not wait for it.
func isOwnConsole(p Process) bool {
	return p.Parent == os.Getpid() && strings.EqualFold(p.Name, "conhost.exe")
}

// inSession lists the job of one of our children, or for our own pid all of them.
func inSession(session int) ([]Process, error) {
	leaders := jobLeaders()
	return selectPIDs(func(pid int) bool {
		leader, inJob := leaders[pid]
		return inJob && (leader == session || session == os.Getpid())
	})
}

func readArgs(pid int) ([]string, error) {
	return (&process.Process{Pid: int32(pid)}).CmdlineSlice()
}

// readEnviron finds nothing: job objects leave nothing for a marker to find.
func readEnviron(int) ([]string, error) { return nil, nil }
