package testkit

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

const (
	module = "github.com/mcpherd/mcpherd"

	// keepBuilds is how long a build stays after a test process last chose it.
	keepBuilds = 2 * time.Hour
)

// These are read before any test can change them: with a scratch HOME, the go
// command would lose its caches.
var (
	startEnv    = os.Environ()
	startDir, _ = os.Getwd()
)

var (
	builtBinary  = sync.OnceValues(func() (string, error) { return build(module+"/cmd/mcpherd", RaceBuilt()) })
	builtServer  = sync.OnceValues(func() (string, error) { return build(module+"/internal/test/testserver/cmd/testserver", false) })
	builtFixture = sync.OnceValues(func() (string, error) {
		return build("github.com/modelcontextprotocol/go-sdk/conformance/everything-server", false)
	})
)

// RaceBuilt reports whether [Binary] has the race detector, as it does if
// MCPHERD_TEST_RACE is 1. Other programs never do: it would multiply the memory
// that a test server is told to hold.
func RaceBuilt() bool { return os.Getenv("MCPHERD_TEST_RACE") == "1" }

// Binary returns the path of mcpherd, built from the present source.
func Binary(t testing.TB) string {
	t.Helper()
	return must(t, builtBinary)
}

// Server is like [Binary] for the test server.
func Server(t testing.TB) string {
	t.Helper()
	return must(t, builtServer)
}

// Program is like [Binary] for another main package, such as "examples/demo".
func Program(t testing.TB, dir string) string {
	t.Helper()
	return must(t, func() (string, error) { return build(path.Join(module, dir), false) })
}

// Fixture is like [Binary] for the server that the Go SDK runs the conformance suite against.
func Fixture(t testing.TB) string {
	t.Helper()
	return must(t, builtFixture)
}

func must[T any](t testing.TB, get func() (T, error)) T {
	t.Helper()
	value, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// build keeps programs under bin/test by the hash of all that goes into them,
// so test packages share one build and a running program is never overwritten.
func build(pkg string, race bool) (string, error) {
	target := []string{"-buildvcs=false", fmt.Sprint("-race=", race), pkg}
	root, err := runGo("list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}
	hash, err := fingerprint(root, target)
	if err != nil {
		return "", err
	}
	cache := filepath.Join(root, "bin", "test")
	program := filepath.Join(cache, hash, path.Base(pkg))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return "", err
	}
	now := time.Now()
	if err := os.Chtimes(filepath.Dir(program), now, now); err != nil {
		return "", err
	}

	lock := flock.New(program + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	prune(cache)
	if _, err := runGo(append([]string{"build", "-ldflags=-w", "-o", program + ".part"}, target...)...); err != nil {
		return "", err
	}
	return program, os.Rename(program+".part", program)
}

func fingerprint(root string, target []string) (string, error) {
	listing, err := runGo(append([]string{"list", "-deps", "-export", "-f", "{{.BuildID}} {{.Dir}}"}, target...)...)
	if err != nil {
		return "", err
	}
	for line := range strings.SplitSeq(listing, "\n") {
		// "go test" notes what a test reads, so this makes a change to the
		// program invalidate the test's cached result.
		if _, dir, _ := strings.Cut(line, " "); strings.HasPrefix(dir, root) {
			_, _ = os.ReadDir(dir)
		}
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(listing))), nil
}

func prune(cache string) {
	entries, _ := os.ReadDir(cache)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepBuilds {
			_ = os.RemoveAll(filepath.Join(cache, entry.Name()))
		}
	}
}

func runGo(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Dir = startEnv, startDir
	if slices.Contains(args, "-race=true") {
		cmd.Env = append(slices.Clip(startEnv), "CGO_ENABLED=1")
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%v: %w\n%s", cmd, err, exit.Stderr)
	}
	return string(bytes.TrimSpace(out)), err
}
