package supervise_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/shared"
)

func TestOneStartServesAHundredCallers(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.behave(behaviour{startTakes: time.Second})
		callers := make([]*caller, 100)
		for n := range callers {
			callers[n] = r.call()
		}
		pass(time.Second)
		for _, c := range callers {
			c.admitted()
		}
		r.expect(supervise.Ready, 1)
	})
}

func TestCallersRaceRecyclesAndAllGetThrough(t *testing.T) {
	onFakeClock(t, limited(shared.Limits{IdleTimeout: tick, MaxLifetime: 3 * tick}), func(r *rig) {
		r.behave(behaviour{startTakes: tick, stopTakes: tick})
		var calling sync.WaitGroup
		for n := range 20 {
			calling.Go(func() {
				for range 20 {
					time.Sleep(time.Duration(n) * tick)
					if err := r.Wake(r.t.Context()); err != nil {
						r.t.Error(err)
					}
				}
			})
		}
		calling.Wait()
		if starts, _ := r.history(); starts < 10 {
			r.t.Errorf("only %d starts", starts)
		}
	})
}

func TestACallerThatGivesUpDoesNotAbortTheStart(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.behave(behaviour{startTakes: 30 * time.Second})
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		if err := r.Wake(ctx); !errors.Is(err, context.DeadlineExceeded) {
			r.t.Fatalf("Wake: %v", err)
		}
		pass(29 * time.Second)
		r.expect(supervise.Ready, 1)
	})
}

func TestMaxCallsAdmitsInOrder(t *testing.T) {
	onFakeClock(t, setup{MaxCalls: 2}, func(r *rig) {
		var callers []*caller
		for range 6 {
			callers = append(callers, r.call())
		}
		for n := range 4 {
			callers[n+1].admitted()
			callers[n+2].waiting()
			if lease := callers[n].admitted(); n%2 == 0 {
				lease.Release(true)
			} else {
				lease.Yield()
			}
		}
		r.call().waiting()
		r.urgentCall().admitted()
	})
}

func TestAYieldedCallIsStillInFlight(t *testing.T) {
	onFakeClock(t, limited(idleMinute), func(r *rig) {
		r.call().admitted().Yield()
		pass(time.Hour)
		r.expect(supervise.Ready, 1)
	})
}

func TestPauseHoldsCallsUntilResumedOrOver(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		resume := r.Pause(time.Hour)
		r.Pause(time.Second)
		c := r.call().waiting()
		r.urgentCall().admitted()
		resume()
		c.waiting()
		pass(time.Second)
		c.admitted()
	})
}

func TestACallSharesTheFailureOfAStartSinceItArrived(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.behave(behaviour{startTakes: time.Second, startErr: errBroken})
		arrived, first := time.Now(), r.call()
		pass(time.Second)
		first.refused(errBroken)
		r.claim(supervise.Claim{Since: arrived}).refused(errBroken)
		r.call().waiting()
	})
}

func TestFinishSendsWaitingCallsOnAndLetsTheOthersEnd(t *testing.T) {
	onFakeClock(t, setup{MaxCalls: 1, Eager: true}, func(r *rig) {
		inFlight, waiting := r.call().admitted(), r.call().waiting()
		r.Finish("reload")
		waiting.refused(supervise.ErrReplaced)
		pass(time.Hour)
		r.urgentCall().admitted().Release(true)
		inFlight.Release(true)
		r.expect(supervise.Dormant, 1, "reload")
	})
}

func TestSettingsApplyToARunningServer(t *testing.T) {
	onFakeClock(t, setup{MaxCalls: 1}, func(r *rig) {
		first, second := r.call().admitted(), r.call().waiting()
		r.Configure(setup{MaxCalls: 2, Limits: idleMinute}.settings())
		second.admitted().Release(true)
		first.Release(true)
		pass(time.Minute)
		r.expect(supervise.Dormant, 1, "idle")
	})
}

func TestRetireReplacesTheConnection(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		r.call().admitted() // This one never ends.
		r.call().admitted().Retire(shared.ReasonSessionExpired)
		next := r.urgentCall().waiting()
		pass(5 * time.Second)
		next.admitted()
		r.expect(supervise.Ready, 2, "session_expired")
	})
}

func TestCloseAbortsAStartAndWaitsForTheStop(t *testing.T) {
	onFakeClock(t, setup{Eager: true}, func(r *rig) {
		r.behave(behaviour{startTakes: time.Hour, stopTakes: time.Second})
		c, began := r.call().waiting(), time.Now()
		r.Close("shutdown")
		r.Wait()
		if took := time.Since(began); took != time.Second {
			r.t.Errorf("Close took %s", took)
		}
		c.refused(supervise.ErrClosed)
		r.call().refused(supervise.ErrClosed)
		pass(time.Hour)
		r.expect(supervise.Dormant, 1, "shutdown")
	})
}

func TestCloseCutsOffCallsInFlight(t *testing.T) {
	onFakeClock(t, setup{}, func(r *rig) {
		lease := r.call().admitted()
		r.Close("shutdown")
		r.Wait()
		if !ended(lease) || r.Running() != nil {
			r.t.Error("the connection outlived Close")
		}
	})
}
