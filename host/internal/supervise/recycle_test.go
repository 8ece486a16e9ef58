package supervise_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/shared"
)

var idleMinute = shared.Limits{IdleTimeout: time.Minute}

func TestIdleTimeCountsFromTheEndOfTheLastCall(t *testing.T) {
	onFakeClock(t, limited(idleMinute), func(r *rig) {
		r.expect(supervise.Dormant, 0)
		first := r.call().admitted()
		pass(time.Hour)
		first.Release(true)
		first.Release(true) // A second release changes nothing.
		pass(time.Minute - tick)
		r.expect(supervise.Ready, 1)
		pass(tick)
		r.expect(supervise.Dormant, 1, "idle")
		if next := r.call().admitted(); next.Generation == first.Generation || next.Recycled != "idle" {
			r.t.Errorf("the next call is told %d, %q", next.Generation, next.Recycled)
		}
	})
}

func TestWithoutLimitsAServerStays(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.behave(behaviour{memory: 1 << 40})
		r.call().admitted().Release(true)
		pass(24 * time.Hour)
		r.expect(supervise.Ready, 1)
	})
}

func TestLifetimeDrainsWhileNewCallsWait(t *testing.T) {
	onFakeClock(t, limited(shared.Limits{MaxLifetime: time.Minute}), func(r *rig) {
		old := r.call().admitted()
		pass(time.Hour)
		r.expect(supervise.Draining, 1)
		next := r.call().waiting()
		r.urgentCall().admitted().Release(true)

		r.behave(behaviour{stopTakes: time.Second})
		old.Release(true)
		pass(time.Second - tick)
		r.expect(supervise.Stopping, 1)
		pass(tick)
		if lease := next.admitted(); lease.Recycled != "max_lifetime" || lease.Server == old.Server {
			r.t.Errorf("the waiting call got %+v", lease)
		}
	})
}

func TestMemoryDrainHasADeadline(t *testing.T) {
	onFakeClock(t, limited(shared.Limits{MaxMemory: 100}), func(r *rig) {
		r.behave(behaviour{memory: 100})
		lease := r.call().admitted()
		pass(time.Minute)
		r.expect(supervise.Ready, 1)
		r.behave(behaviour{memory: 101})
		pass(2*time.Second + callTimeout - tick)
		r.expect(supervise.Draining, 1)
		pass(tick)
		r.expect(supervise.Dormant, 1, "max_memory")
		if !ended(lease) {
			r.t.Error("the call was not cut off")
		}
	})
}

func TestACallGetsItsTurnHoweverLowTheLimits(t *testing.T) {
	onFakeClock(t, limited(shared.Limits{IdleTimeout: 1, MaxLifetime: 1, MaxMemory: 1}), func(r *rig) {
		r.behave(behaviour{memory: 2})
		r.Pause(time.Second)
		c := r.call()
		pass(time.Second)
		c.admitted().Release(true)
		r.expect(supervise.Dormant, 1)
	})
}

func TestHoldsAndSubscriptionsPutOffTheIdleStop(t *testing.T) {
	onFakeClock(t, limited(idleMinute), func(r *rig) {
		r.call().admitted().Release(true)
		release := r.Hold(time.Hour)
		r.Hold(10 * time.Minute)
		release()
		release()
		pass(10*time.Minute - tick)
		r.expect(supervise.Ready, 1)
		pass(tick)
		r.expect(supervise.Dormant, 1, "idle")

		r.SetSubscribed(true)
		pass(time.Hour)
		r.Recycle("reload")
		r.expect(supervise.Ready, 3, "idle", "reload")
		pass(time.Hour)
		r.SetSubscribed(false)
		pass(time.Minute - tick)
		r.expect(supervise.Ready, 3)
		pass(tick)
		r.expect(supervise.Dormant, 3)
	})
}

func TestAWithdrawnCallDoesNotPutOffTheIdleStop(t *testing.T) {
	onFakeClock(t, limited(shared.Limits{IdleTimeout: time.Second}), func(r *rig) {
		r.Pause(time.Hour)
		c := r.call()
		pass(2 * time.Second)
		c.giveUp()
		r.expect(supervise.Dormant, 1, "idle")
	})
}

func TestEagerRestartsAfterAnyStopButAnIdleOne(t *testing.T) {
	onFakeClock(t, setup{Eager: true, Limits: idleMinute}, func(r *rig) {
		r.Start()
		r.expect(supervise.Ready, 1)
		r.Recycle("")
		r.expect(supervise.Ready, 2)
		if r.Generation() != 0 {
			r.t.Error("a recycle with no reason was announced")
		}
		r.crash()
		pass(time.Hour)
		r.expect(supervise.Dormant, 3, "restart", "crash", "idle")
	})
}

func TestAnEagerServerThatNeverFitsDoesNotSpin(t *testing.T) {
	onFakeClock(t, setup{Eager: true, Limits: shared.Limits{MaxMemory: 1}}, func(r *rig) {
		r.behave(behaviour{memory: 2, startTakes: time.Second})
		r.Start()
		pass(time.Minute)
		r.expect(supervise.Dormant, 1)
		pass(2 * time.Second)
		r.expect(supervise.Dormant, 2)
		c := r.call()
		pass(time.Second)
		c.admitted()
	})
}

// policy is an idle and a lifecycle policy that answers with decide.
type policy struct {
	decide func(shared.Snapshot) shared.Decision
}

func (p *policy) CheckIdle(s shared.Snapshot) shared.Decision      { return p.decide(s) }
func (p *policy) CheckLifecycle(s shared.Snapshot) shared.Decision { return p.decide(s) }

func TestACustomIdlePolicyIsAskedAtItsDeadlineAndNeverDuringACall(t *testing.T) {
	idle := &policy{func(s shared.Snapshot) shared.Decision {
		if s.InFlight > 0 || s.Server != "test" {
			t.Errorf("asked about %+v", s)
		}
		if due := s.LastUsed.Add(7 * time.Second); s.Now.Before(due) {
			return shared.Decision{Next: due}
		}
		return shared.Decision{Action: shared.Stop, Reason: "bored"}
	}}
	onFakeClock(t, setup{Policies: supervise.Policies{Idle: idle}}, func(r *rig) {
		lease := r.call().admitted()
		pass(time.Minute)
		lease.Release(true)
		pass(7 * time.Second)
		r.expect(supervise.Dormant, 1, "bored")
	})
}

func TestAPolicyWithADeadlineInThePastDoesNotSpin(t *testing.T) {
	var asked atomic.Int64
	stale := &policy{func(s shared.Snapshot) shared.Decision {
		asked.Add(1)
		return shared.Decision{Next: s.Started}
	}}
	onFakeClock(t, setup{Policies: supervise.Policies{Lifecycle: stale}}, func(r *rig) {
		r.Start()
		pass(10 * time.Second)
		if n := asked.Load(); n < 5 || n > 20 {
			r.t.Errorf("asked %d times in 10 s", n)
		}
	})
}

func TestLooksFollowEachCallUntilCallsNeverLetUp(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		looksDuring := func(calls int, pause time.Duration) int {
			r.looks.Store(0)
			for range calls {
				c := r.call()
				pass(tick)
				c.lease.Release(true)
				pass(pause)
			}
			return int(r.looks.Load())
		}
		looksDuring(1, 20*time.Second)
		if got := looksDuring(5, 300*time.Millisecond); got != 5 {
			t.Errorf("5 calls were followed by %d looks", got)
		}
		looksDuring(100, 100*time.Millisecond)
		if got := looksDuring(600, 99*time.Millisecond); got != 30 {
			t.Errorf("a busy minute had %d looks", got)
		}
		pass(20 * time.Second)
		if got := looksDuring(5, 300*time.Millisecond); got != 5 {
			t.Errorf("after a rest, 5 calls were followed by %d looks", got)
		}
	})
}

func TestRegularLooksForAMemoryLimitLeaveThoseAfterCallsPrompt(t *testing.T) {
	onFakeClock(t, limited(shared.Limits{MaxMemory: 1 << 30}), func(r *rig) {
		for n := range 30 {
			c := r.call()
			pass(time.Minute + 300*time.Millisecond)
			r.looks.Store(0)
			c.lease.Release(true)
			pass(250 * time.Millisecond)
			if r.looks.Load() == 0 {
				t.Fatalf("no look followed call %d", n)
			}
		}
	})
}
