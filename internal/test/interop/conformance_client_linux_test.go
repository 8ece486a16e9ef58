//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestConformanceAsClient(t *testing.T) {
	for revision, want := range map[string]int{legacy: 18, modern: 32} {
		scenarios := requiredOfClients(t, revision)
		if len(scenarios) != want {
			t.Errorf("%s requires %d scenarios, want %d", revision, len(scenarios), want)
		}
		for _, scenario := range scenarios {
			t.Run(revision+"/"+scenario, func(t *testing.T) { passAsClient(t, scenario, "--spec-version", revision) })
		}
	}
}

func TestOptionalConformanceAsClient(t *testing.T) {
	for _, scenario := range []string{
		"auth/client-credentials-basic", "auth/2025-03-26-oauth-metadata-backcompat", "auth/2025-03-26-oauth-endpoint-fallback",
	} {
		t.Run(scenario, func(t *testing.T) { passAsClient(t, scenario) })
	}
}

// passAsClient lets the suite run user.js. The suite's servers listen on every
// interface, so they get a network of their own.
func passAsClient(t *testing.T, scenario string, flags ...string) {
	t.Parallel()
	env := testkit.NewEnv(t)
	for name, target := range map[string]string{"mcpherd": testkit.Binary(t), "node": program(t, "node"), "user.js": local(t, "user.js")} {
		if err := os.Symlink(target, env.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	command := installed(t, "conformance", "client", "--scenario", scenario, "-o", "results", "--command", `PATH="$PWD:$PATH" node user.js`)
	output, err := isolated(t, env, append(command, flags...)...).CombinedOutput()

	files, _ := filepath.Glob(env.Path("results", scenario+"-*", "checks.json"))
	if len(files) != 1 {
		t.Fatalf("the suite left no results: %v\n%s", err, output)
	}
	var checks []check
	if data, err := os.ReadFile(files[0]); err != nil || json.Unmarshal(data, &checks) != nil {
		t.Fatalf("cannot read %s: %v", files[0], err)
	}
	// The exit status adds whether the user's calls worked, where they should.
	if !judge(t, scenario, checks, obstacle{}) || err != nil {
		t.Errorf("the suite ended with %v:\n%s", err, output)
	}
}

func requiredOfClients(t *testing.T, revision string) []string {
	t.Helper()
	data, err := os.ReadFile(local(t, "node_modules/@modelcontextprotocol/conformance/requirements/"+revision+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(data), "\nclient:\n")
	section, _, _ = strings.Cut(section, "\n\n")
	return strings.Fields(strings.ReplaceAll(section, "  - ", ""))
}
