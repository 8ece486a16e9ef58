package cli_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// TestScripts runs the commands in testdata as a user types them. A script also
// fails if any process is left at its end.
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatal("no scripts were found", err)
	}
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
			t.Parallel()
			env := testkit.NewEnv(t)
			// A command that has returned has no processes, so there is no grace.
			t.Cleanup(func() {
				for _, p := range env.Processes() {
					t.Errorf("outlived its command: %v", p)
				}
			})
			path := []string{filepath.Dir(testkit.Binary(t)), filepath.Dir(testkit.Server(t)), os.Getenv("PATH")}
			testscript.Run(t, testscript.Params{
				Files: []string{script},
				Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": status, "json": jsonMember, "windows": saveAsWindows, "nowhere": nowhere},
				Setup: func(e *testscript.Env) error {
					e.Vars = append(e.Vars, env.Vars()...)
					e.Setenv("PATH", strings.Join(path, string(os.PathListSeparator)))
					// On this PATH, no client of the user's is found.
					e.Setenv("OWN_PATH", strings.Join(path[:2], string(os.PathListSeparator)))
					e.Setenv("MCPHERD_CONFIG", filepath.Join(e.WorkDir, "config.hcl"))
					return nil
				},
			})
		})
	}
}

// status runs a command, which must exit with that status: status N PROGRAM ARG...
func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", got, args[0])
	}
}

// jsonMember checks that stdout is JSON with a value at a dotted path: json PATH VALUE.
func jsonMember(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: json PATH VALUE")
	}
	value, err := rawjson.Validate([]byte(ts.ReadFile("stdout")))
	ts.Check(err)
	for step := range strings.SplitSeq(args[0], ".") {
		elements := slices.Collect(value.Elements())
		if i, err := strconv.Atoi(step); err == nil && i < len(elements) {
			value = elements[i]
		} else {
			value = value.Get(step)
		}
	}
	if string(value) != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], value, args[1])
	}
}

// saveAsWindows gives a file a BOM and CRLF line ends: windows FILE.
func saveAsWindows(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: windows FILE")
	}
	text := "\ufeff" + strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

// nowhere checks that no file in some folders has a text: nowhere TEXT DIR...
func nowhere(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: nowhere TEXT DIR...")
	}
	for _, dir := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(ts.ReadFile(path), args[0]) {
				ts.Fatalf("%s has %s", path, args[0])
			}
			return err
		}))
	}
}
