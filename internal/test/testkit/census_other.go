//go:build !linux

package testkit

import (
	"slices"
	"testing"

	"github.com/shirou/gopsutil/v3/process"
)

func listPIDs() (pids []int, err error) {
	found, err := process.Pids()
	for _, pid := range found {
		pids = append(pids, int(pid))
	}
	return pids, err
}

// Lookup returns the process that has the pid now.
func Lookup(pid int) (Process, bool) {
	p, err := process.NewProcess(int32(pid))
	if err != nil {
		return Process{}, false
	}
	started, err := p.CreateTime()
	if err != nil {
		return Process{}, false
	}
	parent, _ := p.Ppid()
	status, _ := p.Status()
	return Process{PID: pid, Parent: int(parent), Started: started, Zombie: slices.Contains(status, process.Zombie)}, true
}

// Args returns p's command line, or nothing if it has exited.
func (p Process) Args() []string {
	args, _ := (&process.Process{Pid: int32(p.PID)}).CmdlineSlice()
	return args
}

// Descriptors returns how many files the process has open. Outside Linux it
// skips the test.
func Descriptors(t testing.TB, _ int) int {
	t.Helper()
	t.Skip("descriptors are counted on Linux only")
	return 0
}

func environmentHolds(int, string) bool { return false }
