package logs

import (
	"bytes"
	"strings"
)

// writerMark begins a line that names the instance whose text follows. With no name,
// the text concerns all instances.
const writerMark = "mcpherd: from instance "

// A Sieve takes the marks out of a log that is read in order, and with Instance
// set, the text of all other instances too.
type Sieve struct {
	Instance string
	skipping bool
}

// Pass returns what is to be shown of the log's next part.
func (s *Sieve) Pass(text []byte) (kept []byte) {
	for line := range bytes.Lines(text) {
		before, writer, marked := bytes.Cut(line, []byte(writerMark))
		if !s.skipping {
			kept = append(kept, before...)
		}
		if name := strings.TrimSpace(string(writer)); marked && s.Instance != "" {
			s.skipping = name != "" && name != s.Instance
		}
	}
	return kept
}
