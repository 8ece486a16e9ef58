//go:build unix

package secret_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func transport(t *testing.T) config.Transport {
	const text = "server \"a\" {\ntransport \"stdio-direct\" {\ncommand = \"x\"\nargs = [secret(\"s\"), secret(\"s\")]\n}\n}\n"
	cfg, diags := configfile.Parse([]byte(text), "config.hcl", configfile.Options{})
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return cfg.Servers[0].Transport
}

func reveal(t *testing.T, script string, limit time.Duration) (settings, dir string, err error) {
	dir = t.TempDir()
	source := secret.Source{StateDir: t.TempDir(), Commands: []config.Secret{{Name: "s", Command: "sh", Args: []string{"-c", script}, Timeout: limit}}}
	raw, _, err := source.Reveal(t.Context(), transport(t), []string{"PATH=" + os.Getenv("PATH"), "DIR=" + dir, "WORD=s3cr3t"}, "")
	return string(raw), dir, err
}

func TestStandInsHoldOnlyNames(t *testing.T) {
	settings, names, err := secret.Refer(transport(t), nil, "")
	if len(names) != 1 || !strings.Contains(string(settings), `["{secret:s}","{secret:s}"]`) {
		t.Errorf("got %s, %q, %v", settings, names, err)
	}
}

func TestACommandRunsOnceInItsClientsEnvironment(t *testing.T) {
	settings, dir, err := reveal(t, `echo >> "$DIR/runs"; echo noise >&2; printf '%s\r\n' "$WORD"`, 0)
	runs, _ := os.ReadFile(filepath.Join(dir, "runs"))
	if !strings.Contains(settings, `["s3cr3t","s3cr3t"]`) || len(runs) != 1 {
		t.Errorf("got %s, %v after %d runs", settings, err, len(runs))
	}
}

func TestAFailingCommandIsExplainedWithoutItsOutput(t *testing.T) {
	for script, cause := range map[string]string{
		`echo "$WORD"; echo not signed in >&2; exit 3`: "exited with status 3: not signed in",
		`true`:                          "printed nothing",
		`yes "$WORD" | head -c 1000000`: "over the limit",
		`printf 's3cr3t\377'`:           "not UTF-8",
	} {
		if _, _, err := reveal(t, script, 0); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestACommandLeavesNoProcess(t *testing.T) {
	_, dir, err := reveal(t, `sleep 3600 & echo $! > "$DIR/pid"; echo value`, 0)
	text, _ := os.ReadFile(filepath.Join(dir, "pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid == 0 {
		t.Fatal(pid, err)
	}
	testkit.Eventually(t, "its helper is gone", func() bool {
		p, found := proc.Lookup(pid)
		return !found || p.Zombie
	})
	if _, _, err := reveal(t, `sleep 3600`, 50*time.Millisecond); err == nil || !strings.Contains(err.Error(), "longer than 50ms") {
		t.Errorf("got %v", err)
	}
}

func TestValuesAsShellsPipeThem(t *testing.T) {
	for raw, want := range map[string]string{
		"t0ken": "t0ken", "t0ken\n": "t0ken", "\ufefft0ken\r\n": "t0ken", "\xff\xfet\x000\x00\r\x00\n\x00": "t0", "a\n b \n": "a\n b ",
	} {
		if got, err := secret.Decode(strings.NewReader(raw)); got != want {
			t.Errorf("%q: got %q, %v", raw, got, err)
		}
	}
}
