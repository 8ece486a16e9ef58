package e2e

import (
	"testing"

	"github.com/mcpherd/mcpherd/internal/testkit"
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
