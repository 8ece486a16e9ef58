//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// A suite is the official conformance suite, as a client of one revision, with
// the Go SDK's fixture behind mcpherd. Some of its checks wait only a second or
// so, so these tests are not parallel.
type suite struct {
	revision string
	// protocol is the server's setting of that name.
	protocol string
	fixture  string
}

// An obstacle says which checks of a scenario cannot pass, and why.
type obstacle struct {
	checks []string
	reason string
	// byChance says that the scenario may pass, which does not count.
	byChance bool
}

func because(reason string, checks ...string) obstacle {
	return obstacle{checks: checks, reason: reason}
}

// A check is an entry in one of the suite's result files.
type check struct {
	ID, Status, ErrorMessage string
}

func newSuite(t *testing.T, revision, protocol string) suite {
	t.Helper()
	return suite{revision, protocol, testkit.Fixture(t)}
}

// expect runs the required scenarios. All must pass, but for exactly the obstacles.
func (s suite) expect(t *testing.T, passes, total int, obstacles map[string]obstacle) {
	t.Helper()
	results, required := s.run(t, "--requirements", s.revision), s.required(t)
	passed := 0
	for _, scenario := range required {
		if !obstacles[scenario].byChance && judge(t, scenario, results[scenario], obstacles[scenario]) {
			passed++
		}
	}
	if passed != passes || len(required) != total || passes+len(obstacles) != total {
		t.Errorf("%d of %d scenarios passed; want %d of %d, with %d obstacles", passed, len(required), passes, total, len(obstacles))
	}
}

// judge reports whether a scenario passed, and fails the test if that is a surprise.
// A warning counts as a failure.
func judge(t *testing.T, scenario string, checks []check, expected obstacle) (passed bool) {
	t.Helper()
	var failed []string
	var succeeded bool
	var report strings.Builder
	for _, c := range checks {
		switch c.Status {
		case "SUCCESS":
			succeeded = true
		case "INFO", "SKIPPED":
		default:
			failed = append(failed, c.ID)
			fmt.Fprintf(&report, "\n%s %s: %s", c.Status, c.ID, c.ErrorMessage)
		}
	}
	switch {
	case len(failed) == 0 && !succeeded:
		t.Errorf("%s checked nothing", scenario)
	case !slices.Equal(failed, expected.checks):
		t.Errorf("%s failed the checks %q, want %q%s", scenario, failed, expected.checks, &report)
	case len(failed) > 0:
		t.Logf("%s cannot pass: %s", scenario, expected.reason)
	}
	return succeeded && len(failed) == 0
}

// run starts a new host, and returns the checks of each scenario. The suite's exit
// status is no guide, as it may be 0 after a warning.
func (s suite) run(t *testing.T, args ...string) map[string][]check {
	t.Helper()
	env := testkit.NewEnv(t)
	url := listen(t, env, `listener { auth = "none" }`+
		stdioServer("fixture", []string{s.fixture}, fmt.Sprintf("protocol = %q", s.protocol)))
	command := append(installed(t, "conformance", "server", "--url", url+"/fixture", "-o", env.Path("results")), args...)
	outcome := env.Run(command[0], command[1:]...)

	files, err := filepath.Glob(env.Path("results", "*", "checks.json"))
	if len(files) == 0 {
		t.Fatalf("the suite left no results: %v\n%s%s", err, outcome.Stdout, outcome.Stderr)
	}
	folder := regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT.*$`)
	results := map[string][]check{}
	for _, file := range files {
		var checks []check
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &checks)
		}
		if err != nil {
			t.Fatal(err)
		}
		results[folder.ReplaceAllString(filepath.Base(filepath.Dir(file)), "$1")] = checks
	}
	return results
}

// required reads the suite's own list of what a server must pass.
func (s suite) required(t *testing.T) (scenarios []string) {
	t.Helper()
	data, err := os.ReadFile(local(t, "node_modules/@modelcontextprotocol/conformance/requirements/"+s.revision+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(data), "\nserver:\n")
	for line := range strings.Lines(section) {
		scenario, ok := strings.CutPrefix(line, "  - ")
		if !ok {
			break
		}
		scenarios = append(scenarios, strings.TrimSpace(scenario))
	}
	return scenarios
}
