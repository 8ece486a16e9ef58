// Package mask keeps secrets out of text: it tells which values are secrets, and
// replaces them, even in a stream that is cut anywhere.
package mask

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	// Mark stands for a secret.
	Mark = "…"

	// shortest spares values such as "1", whose masking would only garble the text.
	shortest = 4
	// shortestLine does the same for the lines of a longer secret, such as "}".
	shortestLine = 8
)

// A Set is the ways in which some secrets may be spelled. Nil masks nothing.
type Set [][]byte

// With returns the set with further secrets: as they are, and as JSON and URLs spell them.
func (s Set) With(secrets ...string) Set {
	s = slices.Clone(s)
	for _, secret := range secrets {
		for _, part := range parts(secret) {
			quoted, _ := json.Marshal(part) // A string cannot fail.
			plainly := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(part)
			s = append(s, []byte(part), []byte(plainly), quoted[1:len(quoted)-1], []byte(url.QueryEscape(part)), []byte(url.PathEscape(part)))
		}
	}
	slices.SortFunc(s, bytes.Compare)
	return slices.CompactFunc(s, bytes.Equal)
}

// parts splits a secret of several lines, which a log may indent or print one by one.
func parts(secret string) []string {
	secret = strings.TrimSpace(secret)
	if len(secret) < shortest {
		return nil
	}
	var lines []string
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine {
			lines = append(lines, line)
		}
	}
	return append(lines, secret)
}

// Text masks a text that is whole.
func (s Set) Text(text string) string {
	masked, _ := s.apply([]byte(text), len(text))
	return string(masked)
}

// apply masks the text up to limit, or less if a secret lies across that, and returns
// the rest too. Secrets that overlap become one mark.
func (s Set) apply(text []byte, limit int) (masked, rest []byte) {
	done := 0
	for _, span := range s.find(text) {
		if span.end > limit {
			limit = min(limit, span.start)
			break
		}
		masked, done = append(append(masked, text[done:span.start]...), Mark...), span.end
	}
	if done == 0 {
		return text[:limit], text[limit:]
	}
	return append(masked, text[done:limit]...), text[limit:]
}

type span struct{ start, end int }

func (s Set) find(text []byte) (merged []span) {
	var all []span
	for _, secret := range s {
		for at := 0; ; at++ {
			i := bytes.Index(text[at:], secret)
			if i < 0 {
				break
			}
			at += i
			all = append(all, span{at, at + len(secret)})
		}
	}
	slices.SortFunc(all, func(a, b span) int { return a.start - b.start })
	for _, next := range all {
		if last := len(merged) - 1; last >= 0 && next.start < merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// undecided returns from where on the text may be the beginning of a secret.
func (s Set) undecided(text []byte) int {
	from := len(text)
	for _, secret := range s {
		for i := max(0, len(text)-len(secret)+1); i < from; i++ {
			if bytes.HasPrefix(secret, text[i:]) {
				from = i
			}
		}
	}
	return from
}

// maxHeld bounds what a [Stream] holds of a secret that overlaps itself without end.
const maxHeld = 256 << 10

// A Stream masks a text that comes in pieces.
type Stream struct {
	Secrets Set
	held    []byte
}

// Next returns what can be shown so far, which may share memory with piece. It holds
// back an end that may turn out to be a secret.
func (s *Stream) Next(piece []byte) []byte {
	if len(s.held) > 0 {
		piece = append(s.held, piece...)
	}
	masked, rest := s.Secrets.apply(piece, s.Secrets.undecided(piece))
	if len(rest) > maxHeld {
		masked, rest = s.Secrets.apply(piece, len(piece))
	}
	s.held = bytes.Clone(rest)
	return masked
}

// Held returns what would be shown if the text ended here.
func (s *Stream) Held() string { return s.Secrets.Text(string(s.held)) }

// End returns the last of the text.
func (s *Stream) End() []byte {
	defer func() { s.held = nil }()
	return []byte(s.Held())
}
