// Package plugintest checks a transport plugin, written in any language, by
// running it as a host would. Its test needs one call, [Run].
//
// The checks talk to an echo server through the transport. A transport that
// starts processes is given that server as a program, an [Echo]. For one that
// dials, the test puts [ServeLines] or [Answer] behind a listener.
//
// The go command must be on PATH, as it is under "go test".
package plugintest

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const (
	actorPackage = "github.com/mcpherd/mcpherd/plugin/plugintest/internal/actor"
	// defaultPatience is how long a check waits for an answer, or for processes to go.
	defaultPatience = 30 * time.Second
)

// A Subject is the plugin to check.
type Subject struct {
	// Command and Args run the plugin, as in a plugin block.
	Command string
	Args    []string
	// Settings returns those that lead to an echo server, with values that
	// encoding/json marshals to what the plugin gets, such as a [time.Duration].
	// It is called for each check.
	Settings func(Echo) map[string]any
	// Refused holds settings that the schema or the plugin's own check must refuse,
	// each under the name of the setting to blame.
	Refused map[string]map[string]any
}

// An Echo is the echo server as a program, which speaks on stdin and stdout. In
// some checks it ignores EOF and TERM, and has a child that does too.
type Echo struct {
	Command string
	Args    []string
}

// Run checks the plugin, with one subtest for each part of the contract. It
// leaves no process behind, even if the plugin does.
func Run(t *testing.T, subject Subject) {
	t.Helper()
	actor := Build(t, actorPackage)
	for _, c := range checks() {
		t.Run(c.name, func(t *testing.T) {
			if err := c.on(t, subject, actor, defaultPatience); err != nil {
				t.Error(err)
			}
		})
	}
}

// Build compiles a main package, such as ".", and returns the program's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	// Only Windows needs the suffix, and no other system minds it.
	program := filepath.Join(t.TempDir(), "program.exe")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return program
}

// A check is one part of the contract.
type check struct {
	name string
	run  func(*rig) error
	// pipes lets the plugin hand over its server's pipes, if it can.
	pipes bool
	// stubborn asks for an echo server that only KILL ends.
	stubborn bool
}

func checks() []check {
	return []check{
		{name: "schema", run: checkSchema},
		{name: "bytes", run: checkBytes},
		{name: "burst", run: checkBurst},
		{name: "big messages", run: checkBigMessages},
		{name: "size limit", run: checkSizeLimit},
		{name: "pipes", run: checkBytes, pipes: true},
		{name: "server process", run: checkServerProcess, pipes: true},
		{name: "stop", run: checkStop, stubborn: true},
		{name: "host death", run: checkHostDeath, stubborn: true},
	}
}

func (c check) on(t *testing.T, subject Subject, actor string, patience time.Duration) error {
	t.Helper()
	r := newRig(t, subject, actor)
	r.patience, r.client.RefusePipes = patience, !c.pipes

	echo := Echo{Command: actor, Args: []string{"echo", r.pidFile}}
	if c.stubborn {
		echo.Args[0] = "stubborn"
	}
	var err error
	if r.request.Settings, err = json.Marshal(subject.Settings(echo)); err != nil {
		return err
	}
	return c.run(r)
}
