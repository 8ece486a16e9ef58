package shared

import (
	"cmp"
	"errors"
	"time"
)

// IdleTimeout is the stock [IdlePolicy]: it enforces [Limits.IdleTimeout].
type IdleTimeout struct{}

// CheckIdle implements [IdlePolicy].
func (IdleTimeout) CheckIdle(s Snapshot) Decision {
	return expire(s.Now, s.LastUsed, s.Limits.IdleTimeout, ReasonIdle)
}

// Recycle is the stock [LifecyclePolicy]: it enforces [Limits.MaxLifetime] and
// [Limits.MaxMemory].
type Recycle struct{}

// CheckLifecycle implements [LifecyclePolicy].
func (Recycle) CheckLifecycle(s Snapshot) Decision {
	if s.Limits.MaxMemory > 0 && s.Memory > s.Limits.MaxMemory {
		stop := Decision{Action: Stop, Reason: ReasonMaxMemory}
		if s.Limits.CallTimeout > 0 {
			// Progress renews a call for ever, and memory cannot wait that long.
			stop.Next = s.Now.Add(s.Limits.CallTimeout)
		}
		return stop
	}
	return expire(s.Now, s.Started, s.Limits.MaxLifetime, ReasonMaxLifetime)
}

func expire(now, since time.Time, limit time.Duration, reason string) Decision {
	if limit <= 0 {
		return Decision{}
	}
	if deadline := since.Add(limit); now.Before(deadline) {
		return Decision{Action: Keep, Reason: reason, Next: deadline}
	}
	return Decision{Action: Stop, Reason: reason}
}

// Backoff is the stock [RestartPolicy]: delays that double, with jitter, and
// then parking. A zero field takes its default.
type Backoff struct {
	// Min and Max bound the delay: 1 s and 60 s.
	Min, Max time.Duration
	// FirstStarts is how many failures park a server that was never ready: 3.
	FirstStarts int
	// Restarts is how many failures park any other: 5.
	Restarts int
	// Probe is the time between starts of a parked server: 5 minutes. It also
	// caps the delay that a server asks for with [Failure.RetryAfter].
	Probe time.Duration
}

// CheckRestart implements [RestartPolicy].
func (b Backoff) CheckRestart(h FailureHistory) Decision {
	allowed := cmp.Or(b.FirstStarts, 3)
	if h.EverReady {
		allowed = cmp.Or(b.Restarts, 5)
	}
	probe := h.Now.Add(cmp.Or(b.Probe, 5*time.Minute))
	switch {
	case errors.Is(h.Cause, ErrSurvivors):
		return Decision{Action: Park, Reason: ReasonSurvivors, Next: probe}
	case h.Failures >= allowed:
		return Decision{Action: Park, Reason: ReasonTooManyFailures, Next: probe}
	}

	delay, longest := cmp.Or(b.Min, time.Second), cmp.Or(b.Max, time.Minute)
	for n := 1; n < h.Failures && delay < longest; n++ {
		delay *= 2
	}
	delay = min(delay+time.Duration(h.Jitter*float64(delay)/4), longest)
	if f, ok := errors.AsType[*Failure](h.Cause); ok {
		delay = max(delay, min(f.RetryAfter, probe.Sub(h.Now)))
	}
	return Decision{Action: Retry, Reason: ReasonBackoff, Next: h.Now.Add(delay)}
}
