//go:build linux && compat

package compat

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestNewConnectLeavesTheReleasedHostItsCall(t *testing.T) {
	m := newMachineWithServer(t)
	old := m.released("mcpherd")
	oldClient := m.connect(old, "s")
	call := oldClient.BeginTool("wait", `{"file":"`+m.Path("done")+`"}`)
	testkit.Eventually(t, "the call", func() bool { return strings.Contains(m.must("status"), "1 in flight") })

	m.connect(m.binary, "s").CallTool("echo", "{}")
	wantPhrase(t, m.must("status"), "is pending")
	if _, program := m.sharedHost(); program != old {
		t.Errorf("the host is %s", program)
	}
	m.Write("done", "")
	wantPhrase(t, testkit.Text(oldClient.AwaitResponse(call).Result), "done")
}
