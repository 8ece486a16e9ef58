//go:build interop

package twin

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"testing"
)

// A pairing is a server, the eras in which it and its client speak, and what they do.
type pairing struct {
	command                    []string
	modernClient, modernServer bool
	// protocol is the server's setting, if it is not left to mcpherd.
	protocol string
	// rests lets the server be stopped whenever it is idle.
	rests  bool
	script func(*session)
	// volatile matches what differs between any two runs of the server.
	volatile *regexp.Regexp
}

func (p pairing) bridged() bool { return p.modernClient != p.modernServer }

func (p pairing) String() string {
	era := map[bool]string{false: "legacy", true: "modern"}
	return era[p.modernClient] + "-on-" + era[p.modernServer]
}

// record returns a session's transcript.
func (p pairing) record(t *testing.T, f front) []entry {
	s := f.reach(t, p)
	s.open()
	p.script(s)
	s.close()
	for i := range s.transcript {
		if e := &s.transcript[i]; p.volatile != nil {
			e.value = p.volatile.ReplaceAll(e.value, []byte("…"))
		}
	}
	// server-everything logs this on a timer.
	return slices.DeleteFunc(s.transcript, func(e entry) bool { return bytes.Contains(e.value, []byte("Roots updated")) })
}

// compare runs the session directly, in the server's era, and then through each front.
func (p pairing) compare(t *testing.T) {
	t.Run(p.String(), func(t *testing.T) {
		t.Parallel()
		direct := map[bool][]entry{}
		for _, f := range []front{{via: "direct"}, {via: "direct", scope: "global"}} {
			transcript := p.record(t, f)
			if errors := slices.DeleteFunc(slices.Clone(transcript), func(e entry) bool { return e.kind != "error" }); len(errors) > len(transcript)/4 {
				t.Fatalf("the session proves little, as so much fails: %s", errors)
			}
			direct[f.hasRoots(p)] = transcript
		}
		for _, f := range allFronts(p.modernClient) {
			t.Run(f.String(), func(t *testing.T) {
				t.Parallel()
				through := p.record(t, f)
				if p.rests && !slices.ContainsFunc(through, func(e entry) bool { return e.value.Get("_meta", recycled).Exists() }) {
					t.Error("no result tells of the idle stop")
				}
				expectEqual(t, rewritten(direct[f.hasRoots(p)], p, f), rewritten(through, p, f))
			})
		}
	})
}

func (e entry) String() string { return fmt.Sprintf("%s %s %s", e.method, e.kind, e.value) }

func expectEqual(t *testing.T, direct, through []entry) {
	for i := range max(len(direct), len(through)) {
		var want, got entry
		if i < len(direct) {
			want = direct[i]
		}
		if i < len(through) {
			got = through[i]
		}
		if a, b := want.String(), got.String(); a != b {
			same := 0
			for same < min(len(a), len(b)) && a[same] == b[same] {
				same++
			}
			from := max(same-100, 0)
			t.Errorf("during %s:\n direct: %.400s\nthrough: %.400s", want.during, a[from:], b[from:])
		}
		if want.method != got.method {
			return // The rest is out of step.
		}
	}
}
