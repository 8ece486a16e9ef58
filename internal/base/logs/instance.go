package logs

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/state"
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

// LastLines returns the end of a text; with 0, all of it.
func LastLines(text []byte, lines int) []byte {
	at := len(bytes.TrimSuffix(text, []byte("\n")))
	for range lines {
		if at = bytes.LastIndexByte(text[:at], '\n'); at < 0 {
			return text
		}
	}
	if lines == 0 {
		return text
	}
	return text[at+1:]
}

// Locate returns the path of a log and the sieve for it, given a server's label, an
// instance's id, or one of [Names].
func Locate(stateDir, name string) (string, *Sieve) {
	if slices.Contains(Names(stateDir), name) {
		return filepath.Join(stateDir, "logs", name+".log"), &Sieve{}
	}
	path := state.LogPath(stateDir, name)
	if label, isID := state.LabelOf(name); isID {
		if _, err := os.Stat(path); err != nil {
			return state.LogPath(stateDir, label), &Sieve{Instance: name}
		}
	}
	return path, &Sieve{}
}

// Names lists the servers' logs. A name is the label, unless that is unfit for a file.
func Names(stateDir string) []string {
	names := []string{}
	files, _ := os.ReadDir(filepath.Join(stateDir, "logs")) // With no folder, there are none.
	for _, file := range files {
		if name, isLog := strings.CutSuffix(file.Name(), ".log"); isLog {
			names = append(names, name)
		}
	}
	return names
}
