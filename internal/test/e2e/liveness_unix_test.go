//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// wantAlive fails the test if any of the processes has ended, or there are none.
func wantAlive(t *testing.T, processes ...testkit.Process) {
	t.Helper()
	if len(processes) == 0 {
		t.Error("no process is running")
	}
	for _, p := range processes {
		if !p.Alive() {
			t.Errorf("a healthy process was ended: pid %d", p.PID)
		}
	}
}

// wantGone fails the test if any of the processes still runs. It does not wait.
func wantGone(t *testing.T, processes ...testkit.Process) {
	t.Helper()
	for _, p := range processes {
		if p.Alive() {
			t.Errorf("still running: %v", p)
		}
	}
}

func awaitGone(t *testing.T, processes ...testkit.Process) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("these are gone: ", processes), func() bool {
		return !slices.ContainsFunc(processes, testkit.Process.Alive)
	})
}

func deliver(t *testing.T, signal syscall.Signal, processes ...testkit.Process) {
	t.Helper()
	for _, p := range processes {
		if err := p.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			t.Fatal(err)
		}
	}
}

// suspend stops the processes. On Linux it returns once every thread has stopped.
func suspend(t *testing.T, processes ...testkit.Process) {
	t.Helper()
	deliver(t, syscall.SIGSTOP, processes...)
	for _, p := range processes {
		testkit.Eventually(t, "the process is stopped", func() bool {
			threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.PID))
			return !slices.ContainsFunc(threads, func(path string) bool {
				stat, _ := os.ReadFile(path)
				return !strings.Contains(string(stat), ") T ")
			})
		})
	}
}
