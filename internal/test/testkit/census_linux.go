package testkit

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

func listPIDs() (pids []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// Lookup returns the process that has the pid now.
func Lookup(pid int) (Process, bool) {
	stat := readProc(pid, "stat")
	// The name, in parentheses, may hold anything. Field 3 of proc(5) follows it.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return Process{}, false
	}
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(fields[n-3], 10, 64)
		return value
	}
	// A leader shows as a zombie while other threads still hold files and locks.
	exited := (fields[0] == "Z" || fields[0] == "X") && field(20) <= 1
	return Process{PID: pid, Parent: int(field(4)), Group: int(field(5)), Session: int(field(6)), Started: field(22), Zombie: exited}, true
}

// Args returns p's command line, or nothing if it has exited.
func (p Process) Args() []string {
	return strings.FieldsFunc(string(readProc(p.PID, "cmdline")), func(r rune) bool { return r == 0 })
}

// Descriptors returns how many files the process has open. Outside Linux it
// skips the test.
func Descriptors(t testing.TB, pid int) int {
	t.Helper()
	return len(must(t, func() ([]os.DirEntry, error) { return os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) }))
}

func environmentHolds(pid int, text string) bool {
	return bytes.Contains(readProc(pid, "environ"), []byte(text))
}

func readProc(pid int, name string) []byte {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return data
}
