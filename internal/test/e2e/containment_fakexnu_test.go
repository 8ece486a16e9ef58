//go:build linux && fakexnu

package e2e

import (
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestSandboxThatHidesProcessesIsNamedAsTheCause(t *testing.T) {
	f := newFixture(t)
	f.vars = append(f.vars, "FAKEXNU_SANDBOX=1")
	s := f.server("one")
	wantError(t, f.run(s).Call("initialize", plainHello), "kern.proc is refused", "sandbox")
	wantEqual(t, "events in the server's journal", len(s.Events()), 0)
}

func TestDoctorFailsInASandboxThatHidesProcesses(t *testing.T) {
	f := newFixture(t)
	cmd := f.Command(testkit.Binary(t), "doctor")
	cmd.Env = append(cmd.Env, "FAKEXNU_SANDBOX=1")
	out, _ := cmd.Output()
	wantMatch(t, string(out), `^error +containment: .*process`)
}
