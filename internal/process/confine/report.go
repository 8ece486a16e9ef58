package confine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

const (
	reportFile    = "sandbox.json"
	reportVersion = 1
)

// A Report is what a sandbox has to tell. It is a file in the start's folder, which
// is written before the server learns of a denial. A line in the log could be forged
// by the server, and a frame could arrive after the call that it explains.
type Report struct {
	Version int `json:"version"`
	// Gaps are what the sandbox does not enforce on this machine.
	Gaps    []string `json:"gaps,omitempty"`
	Denials []Denial `json:"denials,omitempty"`
}

// A Denial is something that the server was refused.
type Denial struct {
	// Text names it, and the line that would allow it.
	Text string `json:"text"`
	// Last is when it was last refused.
	Last time.Time `json:"last"`
}

// Write replaces the report in a start's folder.
func (r Report) Write(runDir string) error {
	r.Version = reportVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return state.WriteDisposable(filepath.Join(runDir, reportFile), data)
}

// ReadReport returns nil if the folder has none.
func ReadReport(runDir string) *Report {
	var r Report
	if data, err := os.ReadFile(filepath.Join(runDir, reportFile)); err != nil || json.Unmarshal(data, &r) != nil || r.Version != reportVersion {
		return nil
	}
	return &r
}

// DeniedSince returns the texts of the denials from that time on. r may be nil.
func (r *Report) DeniedSince(then time.Time) (texts []string) {
	if r == nil {
		return nil
	}
	for _, d := range r.Denials {
		if !d.Last.Before(then) {
			texts = append(texts, d.Text)
		}
	}
	return texts
}
