package supervise_test

import (
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/shared"
)

// afterAMinute stops an idle server, for a reason of its own.
type afterAMinute string

func (reason afterAMinute) CheckIdle(s shared.Snapshot) shared.Decision {
	s.Limits.IdleTimeout = time.Minute
	decision := shared.IdleTimeout{}.CheckIdle(s)
	decision.Reason = string(reason)
	return decision
}

type giveUp struct{}

func (giveUp) CheckRestart(shared.FailureHistory) shared.Decision {
	return shared.Decision{Action: shared.Park}
}

func TestAStopWithNoReasonIsThePolicysAndIsToldToClients(t *testing.T) {
	onFakeClock(t, setup{Policies: supervise.Policies{Idle: afterAMinute("")}}, func(r *rig) {
		r.call().admitted().Release(true)
		if reason := r.Status().NextReason; reason != shared.ReasonPolicy {
			t.Errorf("the next stop is for %q", reason)
		}
		pass(time.Minute)
		r.expect(supervise.Dormant, 1, shared.ReasonPolicy)
		if reason := r.call().admitted().Recycled; reason != shared.ReasonPolicy {
			t.Errorf("the next call is told %q", reason)
		}
	})
}

func TestAnEagerServerStaysStoppedWhateverTheIdlePolicyCallsItsReason(t *testing.T) {
	onFakeClock(t, setup{Eager: true, Policies: supervise.Policies{Idle: afterAMinute("bored")}}, func(r *rig) {
		r.Start()
		pass(time.Hour)
		r.expect(supervise.Dormant, 1, "bored")
	})
}

func TestAParkWithNoNextTryPromisesNone(t *testing.T) {
	onFakeClock(t, setup{Policies: supervise.Policies{Restart: giveUp{}}}, func(r *rig) {
		r.behave(behaviour{startErr: errBroken})
		r.call().refused(errBroken)
		pass(time.Hour)
		r.call().refusedSaying("will not be tried again")
		if status := r.Status(); !status.Next.IsZero() || status.NextReason != "" {
			t.Errorf("next is %q at %s", status.NextReason, status.Next)
		}
		r.behave(behaviour{})
		if err := r.Stop(t.Context(), shared.ReasonRestart, time.Now()); err != nil {
			t.Fatal(err)
		}
		r.call().admitted()
	})
}
