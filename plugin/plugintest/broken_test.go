//go:build unix

package plugintest

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

func brokenSubject(program, fault string) Subject {
	return Subject{Command: program, Args: []string{fault}, Settings: func(echo Echo) map[string]any {
		return map[string]any{"command": echo.Command, "args": echo.Args}
	}, Refused: map[string]map[string]any{"cwd": {"command": "x", "cwd": "nowhere", "token": "hunter2"}}}
}

func TestBrokenTransportsFail(t *testing.T) {
	t.Parallel()
	program, actor := Build(t, "./testdata/broken"), Build(t, actorPackage)
	for _, c := range []struct {
		fault, check, want string
		// waits says that the check can only fail by running out of patience.
		waits bool
	}{
		{"unknown type", "schema", `command has the type "text"`, false},
		{"missing setting", "schema", `no setting "command"`, false},
		{"refuses all", "schema", "refuses the test's settings: args: no", false},
		{"accepts all", "schema", "a wrong cwd: they were accepted", false},
		{"blames another", "schema", "does not blame it", false},
		{"forgets the unknown", "schema", "while command is unknown", false},
		{"quotes a secret", "schema", "quotes a secret: cwd: …", false},
		{"panics in its check", "schema", "it panicked: oops", false},
		{"compacts requests", "bytes", "bytes were changed", false},
		{"rounds answers", "bytes", "bytes were changed", false},
		{"drops one of many", "burst", "no answer", true},
		{"drops big messages", "big messages", "no answer", true},
		{"hides failures", "size limit", "dropped without a failure", true},
		{"loses the tail", "size limit", "which call to fail", false},
		{"keeps the pipes", "pipes", "pipes did not arrive", false},
		{"reports no process", "server process", "reported no process id", false},
		{"loses stderr", "server process", "did not reach the log", true},
		{"hides the end", "server process", "did not end the connection", true},
		{"ignores the lifeline", "stop", "did not stop in time", false},
		{"ignores the lifeline", "host death", "outlived the host's death", true},
		{"leaves a child", "stop", "outlived the plugin's stop", true},
		{"leaves a child", "host death", "outlived the host's death", true},
	} {
		t.Run(c.fault+"/"+c.check, func(t *testing.T) {
			t.Parallel()
			patience := defaultPatience
			if c.waits {
				patience = 3 * time.Second
			}
			i := slices.IndexFunc(checks(), func(known check) bool { return known.name == c.check })
			if err := checks()[i].on(t, brokenSubject(program, c.fault), actor, patience); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

// This test runs itself again, to see Run fail. That the other checks pass also
// shows that the broken program has no fault but the one asked for.
func TestRunFailsOnlyTheBrokenCheck(t *testing.T) {
	t.Parallel()
	const variable = "PLUGINTEST_FAULT"
	if fault := os.Getenv(variable); fault != "" {
		Run(t, brokenSubject(Build(t, "./testdata/broken"), fault))
		return
	}
	again := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"=unknown type")
	out, err := again.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "--- FAIL: "+t.Name()+"/schema") || strings.Count(string(out), "--- PASS") != len(checks())-1 {
		t.Errorf("got %v, want only the schema check to fail:\n%s", err, out)
	}
}
