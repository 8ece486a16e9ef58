//go:build linux && fakexnu

package e2e

import "testing"

func TestSandboxThatHidesProcessesIsNamedAsTheCause(t *testing.T) {
	f := newFixture(t)
	f.vars = append(f.vars, "FAKEXNU_SANDBOX=1")
	s := f.server("one")
	wantError(t, f.run(s).Call("initialize", plainHello), "kern.proc is refused", "sandbox")
	wantEqual(t, "events in the server's journal", len(s.Events()), 0)
}
