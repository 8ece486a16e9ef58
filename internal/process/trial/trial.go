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
	// Void says that the host's own way of opening may be what failed. It is given to
	// the start that a transport falls back on too.
	Void Verdict = "trial.void"
)

func (v Verdict) path(runDir string) string { return filepath.Join(runDir, string(v)) }

// Begin puts a start on trial.
func Begin(runDir string) error { return os.WriteFile(Pending.path(runDir), nil, 0o600) }

// End gives the verdict, and reports whether the start was on trial.
func End(runDir string, v Verdict) bool {
	onTrial := os.Rename(Pending.path(runDir), v.path(runDir)) == nil
	if !onTrial && v == Void {
		_ = os.WriteFile(v.path(runDir), nil, 0o600) // At worst the transport has another trial.
	}
	return onTrial
}

// Read returns how a trial stands.
func Read(runDir string) Verdict {
	for _, v := range []Verdict{Passed, Failed, Void} {
		if _, err := os.Stat(v.path(runDir)); err == nil {
			return v
		}
	}
	return Pending
}
