//go:build unix

package bypass

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A standIn is a launcher whose registry has one release, or is out of reach.
type standIn struct {
	launcher
	installed, published string
	requests             int
}

func (s *standIn) cached(context.Context) (choice, error) {
	return choice{Bin: s.installed, Moves: true}, nil
}

func (s *standIn) latest(ctx context.Context) (choice, error) {
	if s.requests++; s.published == "" {
		return choice{}, errFailed
	}
	s.installed = s.published
	return s.cached(ctx)
}

func TestSandboxedPackageIsRefreshedDailyAndStartsOffline(t *testing.T) {
	l, call := &standIn{published: "1"}, &invocation{Options: Options{StateDir: t.TempDir(), Confine: proc.Start}}
	wantStart := func(bin string, requests int) {
		t.Helper()
		p := &Package{call: call, launcher: l, recordPath: call.path("r.json")}
		must(t, p.choose(t.Context()))
		must(t, p.running.Close())
		if p.record.Bin != bin || l.requests != requests {
			t.Fatalf("got %s after %d requests, want %s after %d", p.record.Bin, l.requests, bin, requests)
		}
	}
	passDay := func() { must(t, os.Chtimes(call.path(checkedFile), time.Time{}, time.Now().Add(-refreshEvery))) }

	wantStart("1", 1)
	l.published = "2"
	wantStart("1", 1)
	passDay()
	wantStart("2", 2)

	l.published = ""
	passDay()
	wantStart("2", 3)
	wantStart("2", 3)
}
