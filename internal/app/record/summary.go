package record

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// maxTallies bounds a summary, since a client can name any tool. Further tools share
// the one row named [Others].
const (
	maxTallies = 10_000
	Others     = "(others)"
)

// A Tally sums up the calls of one tool.
type Tally struct {
	Server           string    `json:"server"`
	Tool             string    `json:"tool"`
	Calls            int       `json:"calls"`
	Failed           int       `json:"failed"`
	MeanMilliseconds float64   `json:"mean_ms"`
	MaxMilliseconds  float64   `json:"max_ms"`
	RequestBytes     int64     `json:"request_bytes"`
	ResponseBytes    int64     `json:"response_bytes"`
	Last             time.Time `json:"last"`
}

type toolKey struct{ server, tool string }

// A Summary tallies calls by tool. The zero value is empty.
type Summary struct{ tallies map[toolKey]*Tally }

// Add counts a call.
func (s *Summary) Add(c Call) {
	if s.tallies == nil {
		s.tallies = map[toolKey]*Tally{}
	}
	key := toolKey{c.Server, c.Subject()}
	if s.tallies[key] == nil && len(s.tallies) >= maxTallies {
		key = toolKey{tool: Others}
	}
	t := s.tallies[key]
	if t == nil {
		t = &Tally{Server: key.server, Tool: key.tool}
		s.tallies[key] = t
	}
	t.Calls++
	if c.Failed() {
		t.Failed++
	}
	t.MeanMilliseconds += (c.Milliseconds - t.MeanMilliseconds) / float64(t.Calls)
	t.MaxMilliseconds = max(t.MaxMilliseconds, c.Milliseconds)
	t.RequestBytes, t.ResponseBytes = t.RequestBytes+int64(c.RequestBytes), t.ResponseBytes+int64(c.ResponseBytes)
	if c.Time.After(t.Last) {
		t.Last = c.Time
	}
}

// Tallies returns the most called first.
func (s *Summary) Tallies() []*Tally {
	tallies := slices.AppendSeq([]*Tally{}, maps.Values(s.tallies))
	slices.SortFunc(tallies, func(a, b *Tally) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool))
	})
	return tallies
}

// CountUses adds the recorded calls to counts, which holds the tools of interest by
// server's name and tool. It returns the time of the record's first call; zero if it has none.
func CountUses(ctx context.Context, stateDir string, since time.Time, counts map[string]map[string]int) (first time.Time, err error) {
	err = Calls(stateDir, since).Next(ctx, func(c Call) error {
		if first.IsZero() {
			first = c.Time
		}
		if _, wanted := counts[c.clientsCall()][c.Tool]; wanted && c.Method == mcp.CallTool {
			counts[c.clientsCall()][c.Tool]++
		}
		return nil
	})
	return first, err
}

// Latest keeps the last calls that it is given, up to Limit.
type Latest struct {
	Limit int
	// Total counts all that it was given.
	Total int
	ring  []Call
}

// Add may push the oldest call out.
func (l *Latest) Add(c Call) {
	if len(l.ring) < l.Limit {
		l.ring = append(l.ring, c)
	} else {
		l.ring[l.Total%l.Limit] = c
	}
	l.Total++
}

// Calls returns them oldest first.
func (l *Latest) Calls() []Call {
	oldest := l.Total % max(len(l.ring), 1)
	return append(append([]Call{}, l.ring[oldest:]...), l.ring[:oldest]...)
}
