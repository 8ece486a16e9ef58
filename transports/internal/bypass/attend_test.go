//go:build unix

package bypass

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/trial"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onTrial is a package that has just been started without its launcher.
func onTrial(t *testing.T) *Package {
	p := &Package{
		call:       &invocation{Options: Options{StateDir: t.TempDir(), RunDir: t.TempDir()}},
		recordPath: filepath.Join(t.TempDir(), "r.json"), record: record{choice: choice{Bin: "demo"}}, running: flock.New(""),
	}
	must(t, p.record.write(p.recordPath))
	must(t, trial.Begin(p.call.RunDir))
	return p
}

func TestWhatAStartWithoutTheLauncherProves(t *testing.T) {
	for name, test := range map[string]struct {
		verdict trial.Verdict
		lasts   time.Duration
		// The last two say whether the launcher runs next, and a day later.
		trusted, next, later bool
	}{
		"cut short":                    {verdict: trial.Pending},
		"cut short after a handshake":  {verdict: trial.Passed},
		"a probe silences it":          {verdict: trial.Void, lasts: time.Minute},
		"it works":                     {verdict: trial.Passed, lasts: time.Minute, trusted: true},
		"it fails":                     {verdict: trial.Failed, next: true},
		"it hangs":                     {verdict: trial.Failed, lasts: time.Minute, next: true, later: true},
		"it hangs until a client goes": {verdict: trial.Pending, lasts: 10 * time.Second, next: true, later: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := onTrial(t)
				stop := p.Attend(&proc.Child{})
				trial.End(p.call.RunDir, test.verdict)
				time.Sleep(test.lasts)
				stop()
				r, _ := readRecord(p.recordPath)
				next := r.suspect()
				time.Sleep(24 * time.Hour)
				if r.Trusted != test.trusted || next != test.next || r.suspect() != test.later {
					t.Errorf("got %+v", r.standing)
				}
			})
		})
	}
}

func TestFailureUnderTheLauncherTooEarnsAnotherTrialAndNoTrust(t *testing.T) {
	if got := (standing{Failed: time.Now()}).after(outcome{crashed: true}, false); got != (standing{}) {
		t.Errorf("got %+v", got)
	}
}

func TestVerdictSparesTheRecordOfANewerRelease(t *testing.T) {
	p := onTrial(t)
	must(t, record{choice: choice{Bin: "newer"}, Stamp: "another"}.write(p.recordPath))
	p.NeverRan()
	if r, _ := readRecord(p.recordPath); r.Bin != "newer" || r.suspect() {
		t.Errorf("got %+v", r)
	}
}

func TestUpkeepPrunesWhatNoStartHasUsedForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := onTrial(t)
		packages := filepath.Join(p.call.StateDir, packagesFolder)
		kept := []string{"aside/old.json", "aside/side-1/running.lock", "running/old.json", "running/running.lock", "used/new.json"}
		for _, name := range append(kept, "used/old.json", "unused/old.json", "unused/running.lock", "unused/side-1/running.lock") {
			path, then := filepath.Join(packages, name), time.Now().Add(-keptFor)
			if filepath.Base(name) == "new.json" {
				then = time.Now()
			}
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			must(t, os.WriteFile(path, nil, 0o600))
			must(t, os.Chtimes(path, then, then))
		}
		for _, folder := range matching(packages, "*") {
			must(t, os.Chtimes(folder, time.Time{}, time.Now().Add(-keptFor)))
		}
		for _, name := range []string{"aside/side-1/running.lock", "running/running.lock"} {
			server := flock.New(filepath.Join(packages, name))
			must(t, server.RLock())
			defer server.Close()
		}

		stop := p.Attend(&proc.Child{})
		time.Sleep(2 * settling)
		stop()
		var left []string
		must(t, filepath.WalkDir(packages, func(path string, entry os.DirEntry, err error) error {
			if name, _ := filepath.Rel(packages, path); err == nil && !entry.IsDir() {
				left = append(left, name)
			}
			return err
		}))
		if !slices.Equal(left, kept) {
			t.Errorf("got %q, want %q", left, kept)
		}
	})
}
