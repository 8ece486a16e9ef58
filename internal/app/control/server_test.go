package control

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
)

// unclaimed returns a server with no socket and no host behind it.
func unclaimed(linger time.Duration) *Server {
	return newServer(Place{}, linger, hclog.NewNullLogger())
}

func TestLingerCountsFromTheLastClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := unclaimed(time.Minute)
		wantDoneAfter := func(d time.Duration, want bool) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			if done := s.Reason() != nil; done != want {
				t.Fatalf("done is %v, want %v", done, want)
			}
		}
		_ = s.admit()
		_ = s.admit()
		s.dismiss()
		wantDoneAfter(time.Hour, false)
		s.dismiss()
		wantDoneAfter(59*time.Second, false)

		// A brief visit outdates the timer that is running.
		_ = s.admit()
		s.dismiss()
		wantDoneAfter(59*time.Second, false)
		wantDoneAfter(time.Second, true)
		if s.admit() == nil {
			t.Error("a host on its way out took a client")
		}
	})
}

func TestHostInTheForegroundStaysUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := unclaimed(0)
		_ = s.admit()
		s.dismiss()
		time.Sleep(24 * time.Hour)
		if err := s.Reason(); err != nil {
			t.Error(err)
		}
	})
}

func TestNewerCommandCanAlwaysEndTheHost(t *testing.T) {
	for _, op := range []Op{Stop, Yield} {
		s := unclaimed(time.Minute)
		if err := s.perform(Request{Version: protocolVersion + 1, Op: op}, &Reply{}); err != nil || s.Reason() == nil {
			t.Errorf("%s: got %v, and the reason %v", op, err, s.Reason())
		}
	}
}

func TestWhatAnOlderHostRefuses(t *testing.T) {
	upgrade := Request{Version: protocolVersion + 1, Op: Connect, Upgrade: true, Build: Build{Version: "v2"}}
	for name, test := range map[string]struct {
		linger  time.Duration
		request Request
	}{
		"a newer protocol":              {time.Minute, Request{Version: protocolVersion + 1, Op: Status}},
		"an unknown operation":          {time.Minute, Request{Version: protocolVersion, Op: "dance"}},
		"a feature that it lacks":       {time.Minute, Request{Version: protocolVersion, Op: Stop, Needs: []Feature{"dancing"}}},
		"an upgrade, in the foreground": {0, upgrade},
	} {
		s := unclaimed(test.linger)
		var reply Reply
		err := s.perform(test.request, &reply)
		if err == nil || !strings.Contains(err.Error(), "older mcpherd") || reply.Outdated || s.Reason() != nil {
			t.Errorf("%s: got %v, outdated %v, and the reason %v", name, err, reply.Outdated, s.Reason())
		}
	}
}
