package proc

import (
	"os"
	"strings"
	"unsafe"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"
)

// Realm is empty: a creation time on Windows is not reused after a boot.
func Realm() (boot, namespace string) { return "", "" }

// Lookup describes the process that has pid now.
func Lookup(pid int) (Process, bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return Process{}, false
	}
	defer windows.CloseHandle(handle)
	return describe(pid, handle)
}

func describe(pid int, handle windows.Handle) (Process, bool) {
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(handle, &created, &exited, &kernel, &user) != nil {
		return Process{}, false
	}
	state, _ := windows.WaitForSingleObject(handle, 0)
	return Process{ID: ID{PID: pid, Start: uint64(created.Nanoseconds())}, Zombie: state == windows.WAIT_OBJECT_0}, true
}

func selectPIDs(test func(pid int) bool) []Process {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(snapshot)
	var found []Process
	leaders := jobLeaders()
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if !test(int(entry.ProcessID)) {
			continue
		}
		p, ok := Lookup(int(entry.ProcessID))
		p.Parent, p.Name = int(entry.ParentProcessID), windows.UTF16ToString(entry.ExeFile[:])
		if !ok || p.Zombie || isOwnConsole(p) {
			continue
		}
		// A job's leader counts as the parent of its orphans, as a subreaper would be.
		if leader, inJob := leaders[p.PID]; inJob && p.PID != leader && leaders[p.Parent] != leader {
			p.Parent = leader
		}
		found = append(found, p)
	}
	return found
}

// isOwnConsole recognises the child that Windows gives a process to serve its
// console. It ends when we do, so a sweep of our children must not wait for it.
func isOwnConsole(p Process) bool {
	return p.Parent == os.Getpid() && strings.EqualFold(p.Name, "conhost.exe")
}

// inSession lists the job of one of our children, or for our own pid all of them.
func inSession(session int) []Process {
	leaders := jobLeaders()
	return selectPIDs(func(pid int) bool {
		leader, inJob := leaders[pid]
		return inJob && (leader == session || session == os.Getpid())
	})
}

// Args returns a process's command line.
func Args(pid int) []string {
	args, _ := (&process.Process{Pid: int32(pid)}).CmdlineSlice()
	return args
}

// Environ is empty: job objects leave nothing for a marker to find.
func Environ(int) []string { return nil }
