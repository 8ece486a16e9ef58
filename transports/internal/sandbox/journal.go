package sandbox

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/process/confine"
)

const (
	// maxDenials is how many different ones are kept, the latest.
	maxDenials = 32
	// maxDenialWidth leaves room for the longest host, named twice.
	maxDenialWidth = 700
)

// A journal tells the server's log and the host what was denied.
type journal struct {
	runDir string
	log    io.Writer

	mu     sync.Mutex
	report confine.Report
}

func (j *journal) open(gaps []string) error {
	for _, gap := range gaps {
		j.remark("this sandbox has a gap: " + gap)
	}
	j.report.Gaps = gaps
	return j.report.Write(j.runDir)
}

func (j *journal) remark(text string) { fmt.Fprintf(j.log, "mcpherd: %s\n", text) }

// deny logs a denial once, and notes the time whenever it recurs.
func (j *journal) deny(text string) {
	text = printable.Line(text, maxDenialWidth)
	j.mu.Lock()
	defer j.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(j.report.Denials), func(d confine.Denial) bool { return d.Text == text })
	if len(others) == len(j.report.Denials) {
		j.remark(text)
	}
	others = append(others, confine.Denial{Text: text, Last: time.Now()})
	j.report.Denials = others[max(0, len(others)-maxDenials):]
	_ = j.report.Write(j.runDir) // The log has it.
}
