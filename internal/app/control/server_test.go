package control

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// unclaimed returns a server with no socket and no host behind it.
func unclaimed(t *testing.T, linger time.Duration) *Server {
	s := &Server{linger: linger, build: Build{Version: "v1"}}
	s.done, s.finish = context.WithCancelCause(t.Context())
	return s
}

func TestLingerCountsFromTheLastClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := unclaimed(t, time.Minute)
		wantDoneAfter := func(d time.Duration, want bool) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			if done := s.Reason() != nil; done != want {
				t.Fatalf("done is %v, want %v", done, want)
			}
		}
		s.admit()
		s.admit()
		s.dismiss()
		wantDoneAfter(time.Hour, false)
		s.dismiss()
		wantDoneAfter(59*time.Second, false)

		// A brief visit outdates the timer that is running.
		s.admit()
		s.dismiss()
		wantDoneAfter(59*time.Second, false)
		wantDoneAfter(time.Second, true)
		if s.admit() {
			t.Error("a host on its way out took a client")
		}
	})
}

func TestHostInTheForegroundStaysUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := unclaimed(t, 0)
		s.admit()
		s.dismiss()
		time.Sleep(24 * time.Hour)
		if err := s.Reason(); err != nil {
			t.Error(err)
		}
	})
}

func TestNewerCommandCanAlwaysEndTheHost(t *testing.T) {
	for _, op := range []Op{Stop, Yield} {
		s := unclaimed(t, time.Minute)
		if err := s.perform(Request{Version: protocolVersion + 1, Op: op}, &Reply{}, nil, nil); err != nil || s.Reason() == nil {
			t.Errorf("%s: got %v, and the reason %v", op, err, s.Reason())
		}
	}
}

func TestWhatAnOlderHostRefuses(t *testing.T) {
	upgrade := Request{Version: protocolVersion + 1, Op: Connect, Upgrade: true, Build: Build{Version: "v2"}}
	for name, test := range map[string]struct {
		linger   time.Duration
		request  Request
		outdated bool
	}{
		"a newer protocol":              {time.Minute, Request{Version: protocolVersion + 1, Op: Status}, false},
		"an unknown operation":          {time.Minute, Request{Version: protocolVersion, Op: "dance"}, false},
		"an upgrade, on demand":         {time.Minute, upgrade, true},
		"an upgrade, in the foreground": {0, upgrade, false},
	} {
		s := unclaimed(t, test.linger)
		var reply Reply
		err := s.perform(test.request, &reply, nil, nil)
		if err == nil || !strings.Contains(err.Error(), "older mcpherd") || reply.Outdated != test.outdated || s.Reason() != nil {
			t.Errorf("%s: got %v, outdated %v, and the reason %v", name, err, reply.Outdated, s.Reason())
		}
	}
}
