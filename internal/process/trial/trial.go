// Package trial is for a transport that starts a server in a way which may not work,
// and has another to fall back on. Only the host sees the handshake, so it gives the
// verdict, and after a failure starts the server again before any caller hears of it.
//
// A trial is an empty file in the start's folder, whose name says how it stands.
package trial

import (
	"os"
	"path/filepath"
)

// A Verdict says whether a server came to take calls.
type Verdict string

// The verdicts.
const (
	Pending Verdict = "trial"
	Passed  Verdict = "trial.passed"
	Failed  Verdict = "trial.failed"
)

func (v Verdict) path(runDir string) string { return filepath.Join(runDir, string(v)) }

// Begin puts a start on trial.
func Begin(runDir string) error { return os.WriteFile(Pending.path(runDir), nil, 0o600) }

// End gives the verdict, and reports whether the start was on trial.
func End(runDir string, v Verdict) bool {
	return os.Rename(Pending.path(runDir), v.path(runDir)) == nil
}

// Read returns how a trial stands.
func Read(runDir string) Verdict {
	for _, v := range []Verdict{Passed, Failed} {
		if _, err := os.Stat(v.path(runDir)); err == nil {
			return v
		}
	}
	return Pending
}
