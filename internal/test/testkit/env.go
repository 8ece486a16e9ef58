package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// raceReport begins the name of each file that the race detector writes.
const raceReport = "race-report"

// An Env is a scratch home for the processes of one test. The test fails if
// any of them outlives it, or has a data race.
type Env struct {
	// Dir holds all the rest. Its path is short, to leave room for sockets.
	Dir string
	// Home, StateDir and Config are HOME, MCPHERD_STATE_DIR and MCPHERD_CONFIG.
	// Config does not exist until [Env.WriteConfig].
	Home, StateDir, Config string

	t testing.TB

	mu       sync.Mutex // guards the rest
	known    map[identity]bool
	journals []*Journal
	applied  bool
}

// NewEnv makes an Env. Call it before starting anything, so that its check for
// survivors runs after the test's other cleanups.
func NewEnv(t testing.TB) *Env {
	t.Helper()
	dir := must(t, scratchDir)
	e := &Env{Dir: dir, t: t, known: map[identity]bool{}}
	e.Home, e.StateDir, e.Config = e.Path("home"), e.Path("state"), e.Path("config.hcl")
	t.Cleanup(func() {
		e.checkSurvivors()
		e.checkRaces()
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	for _, name := range []string{"home", "tmp", "run"} {
		if err := os.Mkdir(e.Path(name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func scratchDir() (string, error) {
	base := "/tmp" // TMPDIR is too long on macOS
	if runtime.GOOS == "windows" {
		base = ""
	}
	dir, err := os.MkdirTemp(base, "mh")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Path returns a path inside Dir.
func (e *Env) Path(names ...string) string { return filepath.Join(e.Dir, filepath.Join(names...)) }

// Write writes a file inside Dir, with its folders, and returns its path.
func (e *Env) Write(name, content string) string {
	e.t.Helper()
	path := e.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		e.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		e.t.Fatal(err)
	}
	return path
}

// WriteConfig writes the file at Config, and returns its path.
func (e *Env) WriteConfig(hcl string) string {
	e.t.Helper()
	return e.Write(filepath.Base(e.Config), hcl)
}

// Vars returns the variables that lead into Dir, as NAME=value.
func (e *Env) Vars() []string {
	vars := []string{
		"HOME=" + e.Home,
		"TMPDIR=" + e.Path("tmp"),
		"XDG_CACHE_HOME=" + e.Path("home", ".cache"),
		"XDG_CONFIG_HOME=" + e.Path("home", ".config"),
		"XDG_DATA_HOME=" + e.Path("home", ".local", "share"),
		"XDG_STATE_HOME=" + e.Path("home", ".local", "state"),
		"XDG_RUNTIME_DIR=" + e.Path("run"),
		"MCPHERD_STATE_DIR=" + e.StateDir,
		"MCPHERD_CONFIG=" + e.Config,
		// No test may reach the user's keyring, or the real registry.
		"MCPHERD_KEYRING=off",
		"MCPHERD_REGISTRY_URL=none",
	}
	if RaceBuilt() {
		// Each process would otherwise take a second to exit.
		vars = append(vars, "GORACE=atexit_sleep_ms=0 log_path="+e.Path(raceReport))
	}
	if runtime.GOOS == "windows" {
		vars = append(vars, "USERPROFILE="+e.Home, "TMP="+e.Path("tmp"), "TEMP="+e.Path("tmp"),
			"APPDATA="+e.Path("home", "Roaming"), "LOCALAPPDATA="+e.Path("home", "Local"))
	}
	return vars
}

// Apply sets Vars in the test process itself, for a test that embeds the host.
// All descendants of the test process then belong to e, and the test cannot be
// parallel.
func (e *Env) Apply() {
	for _, pair := range e.Vars() {
		name, value, _ := strings.Cut(pair, "=")
		e.t.Setenv(name, value)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.applied = true
}

// Command returns a command that runs in Dir with Vars set.
func (e *Env) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = e.Dir
	// These lead to the user's own clients, whose files a test must not change.
	cmd.Env = append(environ.Env(cmd.Environ()).Without("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME"), e.Vars()...)
	return cmd
}

// checkRaces fails the test for a data race in any of its processes, even one
// whose exit status and stderr nobody sees.
func (e *Env) checkRaces() {
	reports, _ := filepath.Glob(e.Path(raceReport + ".*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		e.t.Errorf("a process of the test reported:\n%s", report)
	}
}
