package supervise_test

import (
	"errors"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/shared"
)

func TestConnectTimeoutEndsTheAttempt(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.behave(behaviour{startTakes: time.Hour, stopTakes: time.Second})
		c := r.call()
		pass(connectTimeout - tick)
		c.waiting()
		pass(tick)
		c.refusedSaying("connect_timeout")
		r.expect(supervise.Stopping, 1)
		pass(time.Second)
		r.expect(supervise.Backoff, 1, "failed_start")
	})
}

func TestFailedFirstStartsBackOffThenParkAndAreProbed(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.behave(behaviour{startErr: errBroken})
		r.call().refused(errBroken)
		for _, delay := range []time.Duration{time.Second, 2 * time.Second} {
			c, began := r.call(), time.Now()
			for !c.told() {
				pass(tick)
			}
			if waited := time.Since(began); waited < delay-tick || waited > delay+delay/4+tick {
				r.t.Errorf("waited %s, want %s and up to a quarter more", waited, delay)
			}
			c.refused(errBroken)
		}
		r.call().refused(errBroken)
		pass(5*time.Minute - time.Second)
		r.expect(supervise.Parked, 3)
		pass(time.Second)
		r.expect(supervise.Parked, 4)

		r.behave(behaviour{})
		pass(5 * time.Minute)
		r.expect(supervise.Ready, 5)
		r.call().admitted()
	})
}

func TestWhatResetsTheCount(t *testing.T) {
	for name, tc := range map[string]struct {
		between func(*rig, *supervise.Lease)
		resets  bool
	}{
		"a handshake":        {func(*rig, *supervise.Lease) {}, false},
		"an unanswered call": {func(_ *rig, l *supervise.Lease) { l.Release(false) }, false},
		"a served call":      {func(_ *rig, l *supervise.Lease) { l.Release(true) }, true},
		"three minutes":      {func(*rig, *supervise.Lease) { pass(3 * time.Minute) }, true},
		"a slow stop after less": {func(r *rig, _ *supervise.Lease) {
			pass(3*time.Minute - tick)
			r.behave(behaviour{stopTakes: time.Second})
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, setup{}, func(r *rig) {
				for n := range 5 {
					tc.between(r, r.call().admitted())
					if n > 0 && r.Failing() == tc.resets {
						r.t.Errorf("Failing() = %t", r.Failing())
					}
					r.crash()
					pass(time.Minute)
				}
				if tc.resets {
					r.expect(supervise.Dormant, 5)
				} else {
					r.expect(supervise.Parked, 5)
				}
			})
		})
	}
}

func TestACrashDuringADrainIsACrash(t *testing.T) {
	// Back from a measure, the watcher finds both ends, and must not pick at random.
	for range 50 {
		onFakeClock(t, setup{}, func(r *rig) {
			r.behave(behaviour{measureTakes: time.Second})
			lease := r.call().admitted()
			r.Recycle("reload")
			r.crash()
			lease.Release(false)
			pass(time.Second)
			r.expect(supervise.Backoff, 1, "crash")
		})
	}
}

func TestSurvivorsParkTheServer(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		lease := r.call().admitted()
		r.behave(behaviour{stopErr: shared.ErrSurvivors})
		r.Recycle("reload")
		next := r.call().waiting()
		lease.Release(true)
		next.refused(shared.ErrSurvivors)
		r.expect(supervise.Parked, 1)
	})
}

func TestNeedingALoginIsNoFailure(t *testing.T) {
	onFakeClock(t, setup{Eager: true}, func(r *rig) {
		login := &shared.Failure{Kind: shared.NeedsLogin, Message: "run mcpherd login"}
		r.behave(behaviour{startErr: login})
		for range 10 {
			r.call().refused(login)
		}
		r.SetSubscribed(true)
		pass(time.Hour)
		r.expect(supervise.NeedsLogin, 10)
		r.behave(behaviour{})
		r.call().admitted()
	})
}

// always is a restart policy with one answer, and no deadline.
type always shared.Action

func (a always) CheckRestart(shared.FailureHistory) shared.Decision {
	return shared.Decision{Action: shared.Action(a)}
}

func TestCustomRestartPolicies(t *testing.T) {
	onFakeClock(t, setup{Policies: supervise.Policies{Restart: always(shared.Retry)}}, func(r *rig) {
		for range 200 {
			r.call().admitted()
			r.crash()
		}
		r.expect(supervise.Dormant, 200)
	})
	onFakeClock(t, setup{Policies: supervise.Policies{Restart: always(shared.Park)}}, func(r *rig) {
		r.call().admitted()
		r.crash()
		pass(24 * time.Hour)
		r.expect(supervise.Parked, 1)
	})
}

func TestStatusTellsOfAFailureWhileItsTreeIsStillStopping(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.behave(behaviour{startErr: errBroken, stopTakes: time.Second})
		r.call()
		pass(tick)
		if status := r.Status(); status.State != supervise.Stopping || !errors.Is(status.LastError, errBroken) {
			t.Errorf("%s, with the last error %v", status.State, status.LastError)
		}
	})
}
