package testkit_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

// doomed stands in for a test that is expected to fail.
type doomed struct {
	testing.TB

	errors   []string
	cleanups []func()
}

func (d *doomed) Failed() bool     { return true }
func (d *doomed) Cleanup(f func()) { d.cleanups = append(d.cleanups, f) }

func (d *doomed) Errorf(format string, args ...any) {
	d.errors = append(d.errors, fmt.Sprintf(format, args...))
}

func TestSurvivorsAreReportedAndKilledAndOthersSpared(t *testing.T) {
	t.Parallel()
	bystander := testkit.NewEnv(t).Start(testkit.Server(t))

	leaky := &doomed{TB: t}
	env := testkit.NewEnv(leaky)
	journal := env.Journal("server")
	env.Start(testkit.Server(t), "-journal", journal.Path, "-exit", "0",
		"-helper", "child", "-helper", "detach,stubborn,scrub").Wait()
	var helpers []testkit.Process
	for _, event := range journal.Events(testserver.Helper) {
		helpers = append(helpers, testkit.Find(t, event.PID))
	}
	for _, cleanup := range slices.Backward(leaky.cleanups) {
		cleanup()
	}

	if len(helpers) != 2 || len(leaky.errors) != 2 {
		t.Fatalf("helpers %v were reported as %q", helpers, leaky.errors)
	}
	for _, helper := range helpers {
		if helper.Alive() || !strings.Contains(strings.Join(leaky.errors, ""), fmt.Sprintf("pid %d ", helper.PID)) {
			t.Errorf("%v: alive %v, reports %q", helper, helper.Alive(), leaky.errors)
		}
	}
	bystander.Initialize("")
}

func TestAReusedPIDIsAnotherProcess(t *testing.T) {
	t.Parallel()
	server := testkit.NewEnv(t).Start(testkit.Server(t))
	earlier := server.Process
	earlier.Started--
	if earlier.Alive() || earlier.Signal(os.Kill) == nil {
		t.Error("an earlier user of the pid was taken for the present one")
	}
	server.Initialize("")
}
