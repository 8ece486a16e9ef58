package shared_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

const second, minute = time.Second, time.Minute

func at(d time.Duration) time.Time { return time.Unix(1e9, 0).Add(d) }

func TestIdleTimeout(t *testing.T) {
	for name, tc := range map[string]struct {
		limit, now time.Duration
		want       shared.Decision
	}{
		"off":      {0, time.Hour, shared.Decision{}},
		"negative": {-1, time.Hour, shared.Decision{}},
		"not yet":  {minute, minute - 1, shared.Decision{Action: shared.Keep, Reason: "idle", Next: at(minute)}},
		"due":      {minute, minute, shared.Decision{Action: shared.Stop, Reason: "idle"}},
	} {
		s := shared.Snapshot{Limits: shared.Limits{IdleTimeout: tc.limit}, Started: at(-time.Hour), LastUsed: at(0), Now: at(tc.now)}
		if got := (shared.IdleTimeout{}).CheckIdle(s); got != tc.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestRecycle(t *testing.T) {
	for name, tc := range map[string]struct {
		limits shared.Limits
		want   shared.Decision
	}{
		"off":             {shared.Limits{}, shared.Decision{}},
		"young":           {shared.Limits{MaxLifetime: minute + 1}, shared.Decision{Reason: "max_lifetime", Next: at(1)}},
		"old":             {shared.Limits{MaxLifetime: minute, CallTimeout: second}, shared.Decision{Action: shared.Stop, Reason: "max_lifetime"}},
		"just fits":       {shared.Limits{MaxMemory: 100}, shared.Decision{}},
		"big and old":     {shared.Limits{MaxMemory: 99, MaxLifetime: 1, CallTimeout: second}, shared.Decision{Action: shared.Stop, Reason: "max_memory", Next: at(second)}},
		"big, no timeout": {shared.Limits{MaxMemory: 99}, shared.Decision{Action: shared.Stop, Reason: "max_memory"}},
	} {
		s := shared.Snapshot{Limits: tc.limits, Started: at(-minute), LastUsed: at(0), Now: at(0), Memory: 100, InFlight: 1}
		if got := (shared.Recycle{}).CheckLifecycle(s); got != tc.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestBackoff(t *testing.T) {
	type history = shared.FailureHistory
	var stock shared.Backoff
	for name, tc := range map[string]struct {
		policy  shared.Backoff
		history history
		action  shared.Action
		delay   time.Duration
	}{
		"first":              {stock, history{Failures: 1}, shared.Retry, second},
		"jitter":             {stock, history{Failures: 2, Jitter: 0.5}, shared.Retry, 2250 * time.Millisecond},
		"third first start":  {stock, history{Failures: 3}, shared.Park, 5 * minute},
		"fourth restart":     {stock, history{Failures: 4, EverReady: true}, shared.Retry, 8 * second},
		"fifth restart":      {stock, history{Failures: 5, EverReady: true}, shared.Park, 5 * minute},
		"capped":             {shared.Backoff{FirstStarts: 1000}, history{Failures: 999, Jitter: 0.9}, shared.Retry, minute},
		"own bounds":         {shared.Backoff{Min: 2, Max: 3}, history{Failures: 2}, shared.Retry, 3},
		"survivors":          {shared.Backoff{Probe: minute}, history{Failures: 1, Cause: fmt.Errorf("stop: %w", shared.ErrSurvivors)}, shared.Park, minute},
		"asked to wait":      {stock, history{Failures: 1, Cause: &shared.Failure{RetryAfter: 2 * minute}}, shared.Retry, 2 * minute},
		"asked to wait ages": {stock, history{Failures: 1, Cause: &shared.Failure{RetryAfter: 1000 * time.Hour}}, shared.Retry, 5 * minute},
	} {
		tc.history.Now = at(0)
		if got := tc.policy.CheckRestart(tc.history); got.Action != tc.action || !got.Next.Equal(at(tc.delay)) || got.Reason == "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
