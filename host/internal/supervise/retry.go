package supervise

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/mcpherd/mcpherd/shared"
)

// settle decides what follows a run, whose processes are gone. failure is nil
// if it was stopped on purpose. It returns the reason, if the server is parked.
func (i *Instance) settle(failure error) (parkedFor string) {
	i.run, i.state = nil, Dormant
	if failure == nil || i.refusal != nil {
		return ""
	}
	i.lastError = failure
	if f, ok := errors.AsType[*shared.Failure](failure); ok && f.Kind == shared.NeedsLogin {
		i.state, i.wanted = NeedsLogin, false
		return "" // A call that has come since may follow a login.
	}

	i.failures++
	decision := explained(i.Policies.Restart.CheckRestart(shared.FailureHistory{
		Server: i.Name, Now: time.Now(), Failures: i.failures, EverReady: i.everReady, Cause: failure, Jitter: rand.Float64(),
	}))
	if decision.Action == shared.Park {
		i.state, i.retryDue = Parked, time.Time{}
		i.Logger.Error("parked", "failures", i.failures, "reason", decision.Reason)
		if !decision.Next.IsZero() {
			i.retryAt(decision.Next)
		}
		i.failWaiting(i.parkedError())
		return decision.Reason
	}
	i.state = Backoff
	i.retryAt(decision.Next)
	return ""
}

func (i *Instance) retryAt(next time.Time) {
	i.retryDue = next
	i.retry = time.AfterFunc(time.Until(next), func() {
		i.update(func() {
			if i.state == Backoff || i.state == Parked {
				i.state, i.wanted = Dormant, i.wanted || i.state == Parked
			}
		})
	})
}

func (i *Instance) parkedError() error {
	failures := english.Plural(i.failures, "failure", "")
	if i.retryDue.IsZero() {
		return fmt.Errorf("parked after %s, and will not be tried again until it is restarted: %w", failures, i.lastError)
	}
	return fmt.Errorf("parked after %s, and will be tried again later: %w", failures, i.lastError)
}

// Failing reports whether the server has failed since it was last known to work.
func (i *Instance) Failing() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.failures > 0 && (i.run == nil || i.state == Stopping || !i.run.stable())
}
