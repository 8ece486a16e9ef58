package stdio

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
)

func TestEnvWinsOverEnvFileAndNeitherOverTheMarker(t *testing.T) {
	file := filepath.Join(t.TempDir(), ".env")
	if err := os.WriteFile(file, []byte("B=file\nC=file\n"+proc.MarkerVariable+"=file"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := settings{EnvFile: file, Env: map[string]string{"C": "env", proc.MarkerVariable: "env"}}
	env, err := s.environment(environ.Env{"A=base", "B=base", proc.MarkerVariable + "=base"})
	if want := (environ.Env{"A=base", "B=file", "C=env", proc.MarkerVariable + "=base"}); err != nil || !slices.Equal(env.Sorted(), want) {
		t.Errorf("got %v, %v", env, err)
	}
}

func TestLookUp(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the programs here have no extension")
	}
	home := t.TempDir()
	in := func(name string) string { return filepath.Join(home, name) }
	for _, name := range []string{"a/tool", "b/tool", "b/other", "repo/planted", ".volta/bin/tool", ".volta/bin/shim", ".nvm/versions/node/v9.0.0/bin/n", ".nvm/versions/node/v22.1.0/bin/n"} {
		_ = os.MkdirAll(filepath.Dir(in(name)), 0o700)
		if err := os.WriteFile(in(name), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(in("repo"))
	path := ".:" + in("a") + ":" + in("b")
	env := environ.Env{"HOME=" + home, "PATH=" + path}

	for command, want := range map[string]struct {
		program   string
		leadsPath bool
	}{
		"tool": {"a/tool", false}, "other": {"b/other", false}, in("b/tool"): {"b/tool", false},
		"shim": {".volta/bin/shim", true}, "n": {".nvm/versions/node/v22.1.0/bin/n", true}, "./planted": {"repo/planted", true},
	} {
		wantPath := path
		if want.leadsPath {
			wantPath = filepath.Dir(in(want.program)) + ":" + path
		}
		if got, env, err := lookUp(command, in("repo"), env); err != nil || got != in(want.program) || env.Get("PATH") != wantPath {
			t.Errorf("%s: got %s, %v, %v", command, got, env, err)
		}
	}
	for command, want := range map[string]string{
		"planted": "looked in " + in("a") + ", " + in("b"), "tool -y": "arguments go in args", "": "empty",
		"./missing": "was not found", in("a"): "not an executable file",
	} {
		if _, _, err := lookUp(command, in("repo"), env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", command, err, want)
		}
	}
}

func TestLookUpKeepsTheOrderOfAPathWithTrailingSeparators(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	path := t.TempDir() + string(os.PathListSeparator) + filepath.Dir(program) + string(os.PathSeparator)
	if _, env, err := lookUp(filepath.Base(program), "", environ.Env{"PATH=" + path}); err != nil || env.Get("PATH") != path {
		t.Errorf("got %v, %v", env, err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, s := range map[string]settings{
		"is not a folder":     {Cwd: missing},
		"env_file":            {EnvFile: missing},
		`"A=…" cannot be set`: {Env: map[string]string{"A=B": "1"}},
		`"A" cannot be set`:   {Env: map[string]string{"A": "\x00"}},
	} {
		if _, err := s.resolve(shared.ConnectRequest{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
