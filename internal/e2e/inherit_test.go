package e2e

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/testkit"
)

func TestOnlyAServerOfItsOwnMayInheritAClientsEnvironment(t *testing.T) {
	f := newFixture(t)
	f.vars = []string{"UNDECLARED=yes"}
	s := f.server("s")
	s.serverHCL = "scope = \"session\"\ninherit_env = true"
	host := f.serve(s)
	host.Initialize("")
	wantEqual(t, "the variable", host.Info("s__info").Env["UNDECLARED"], "yes")

	s.serverHCL = "inherit_env = true"
	outcome := f.Run(testkit.Binary(t), "validate", f.Write("shared.hcl", s.block()))
	if outcome.Status != 1 || !strings.Contains(outcome.Stderr, `needs scope = "session"`) {
		t.Errorf("a shared server that inherits gave %+v", outcome)
	}
}
