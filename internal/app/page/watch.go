package page

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/record"
	"github.com/mcpherd/mcpherd/internal/base/logs"
)

const (
	longestSpan = 24 * time.Hour
	// surveyLife spares the hosts, which measure every process for a survey.
	surveyLife = 4 * time.Second
	shownCalls = 100
)

// An overview is all that the page shows but a log.
type overview struct {
	control.Survey
	Chart    chart         `json:"chart"`
	Counts   counts        `json:"counts"`
	Calls    []record.Call `json:"calls"`
	Failures []record.Call `json:"failures"`
	Logs     []string      `json:"logs"`
	// Trouble is what could not be read.
	Trouble string `json:"trouble,omitempty"`
}

type counts struct {
	Calls  int `json:"calls"`
	Failed int `json:"failed"`
}

// A watch follows the record, so that each look reads only what is new.
type watch struct {
	options Options

	// mu is held for a whole look, so that many tabs cost no more than one.
	mu          sync.Mutex
	newCalls    *record.Cursor[record.Call]
	newReadings *record.Cursor[record.Reading]
	calls       record.Latest
	failures    record.Latest
	// minutes counts the calls by the Unix minute in which they ended.
	minutes  map[int64]counts
	readings []record.Reading

	survey    control.Survey
	surveyErr error
	surveyed  time.Time
}

func newWatch(o Options, now time.Time) *watch {
	since := now.Add(-longestSpan)
	return &watch{
		options: o, newCalls: record.Calls(o.StateDir, since), newReadings: record.Readings(o.StateDir, since),
		calls: record.Latest{Limit: shownCalls}, failures: record.Latest{Limit: shownCalls}, minutes: map[int64]counts{},
	}
}

func (w *watch) overview(ctx context.Context, span time.Duration, now time.Time) overview {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.Sub(w.surveyed) > surveyLife {
		w.survey, w.surveyErr = w.options.Survey(context.WithoutCancel(ctx))
		w.surveyed = now
	}
	err := errors.Join(w.surveyErr, w.catchUp(ctx, now))

	from := now.Add(-span)
	within := func(l *record.Latest) []record.Call {
		return slices.DeleteFunc(l.Calls(), func(c record.Call) bool { return c.Time.Before(from) })
	}
	o := overview{
		Survey: w.survey, Chart: plot(w.readings, from, now),
		Calls: within(&w.calls), Failures: within(&w.failures), Logs: logs.Names(w.options.StateDir),
	}
	for minute, n := range w.minutes {
		if minute >= minuteOf(from) {
			o.Counts = counts{o.Counts.Calls + n.Calls, o.Counts.Failed + n.Failed}
		}
	}
	if err != nil {
		o.Trouble = err.Error()
	}
	return o
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func (w *watch) catchUp(ctx context.Context, now time.Time) error {
	callsErr := w.newCalls.Next(ctx, func(c record.Call) error {
		n := w.minutes[minuteOf(c.Time)]
		n.Calls++
		w.calls.Add(c)
		if c.Failed() {
			n.Failed++
			w.failures.Add(c)
		}
		w.minutes[minuteOf(c.Time)] = n
		return nil
	})
	readingsErr := w.newReadings.Next(ctx, func(r record.Reading) error {
		w.readings = append(w.readings, r)
		return nil
	})
	oldest := now.Add(-longestSpan)
	maps.DeleteFunc(w.minutes, func(minute int64, _ counts) bool { return minute < minuteOf(oldest) })
	w.readings = slices.DeleteFunc(w.readings, func(r record.Reading) bool { return r.Time.Before(oldest) })
	slices.SortStableFunc(w.readings, func(a, b record.Reading) int { return a.Time.Compare(b.Time) })
	return errors.Join(callsErr, readingsErr)
}
