package shared_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

func TestLongestIdle(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	in := func(seconds int) time.Time { return now.Add(time.Duration(seconds) * time.Second) }
	idle := func(seconds, stops int) shared.ServerUsage {
		return shared.ServerUsage{Memory: 100, Stoppable: true, LastUsed: in(-seconds), RecentStops: stops}
	}
	session := func(seconds int) shared.ServerUsage {
		s := idle(seconds, 0)
		s.Session = true
		return s
	}
	busy := shared.ServerUsage{Memory: 100, LastUsed: now}
	type servers = []shared.ServerUsage
	type decision = shared.BudgetDecision

	for name, test := range map[string]struct {
		budget  uint64
		overFor int
		servers servers
		want    decision
	}{
		"the longest idle go, and no more than need to": {200, 0, servers{idle(10, 0), idle(30, 0), idle(20, 0), busy}, decision{Stop: []int{1, 2}}},
		"shared ones go before a session's":             {100, 0, servers{session(900), idle(5, 0), session(60)}, decision{Stop: []int{1, 0}}},
		"a shared one that was just used is waited for": {100, 0, servers{session(900), idle(1, 0)}, decision{Next: in(1)}},
		"but not if it is used all the time":            {100, 5, servers{session(900), idle(1, 0)}, decision{Stop: []int{0}, Next: in(1)}},
		"a short excess is not worth a word":            {100, 1, servers{busy, busy}, decision{Next: in(3)}},
		"a lasting one is":                              {100, 4, servers{busy, busy, idle(9, 0)}, decision{Stop: []int{2}, Exceeded: true}},
		"one that came back stays while calls go on":    {100, 9, servers{idle(30, 1), busy}, decision{Next: in(2), Exceeded: true}},
		"and goes when they pause":                      {100, 9, servers{idle(30, 1), idle(2, 1)}, decision{Stop: []int{0}}},
		"or after a minute without a call":              {100, 9, servers{idle(60, 1), busy}, decision{Stop: []int{0}}},
		"one that came back twice outlasts a pause":     {100, 9, servers{idle(40, 2), idle(30, 2)}, decision{Next: in(20), Exceeded: true}},
		"but not a minute":                              {100, 9, servers{idle(60, 2), idle(30, 2)}, decision{Stop: []int{0}}},
	} {
		usage := shared.Usage{Now: now, Budget: test.budget, OverSince: in(-test.overFor), Servers: test.servers}
		if got := (shared.LongestIdle{}).CheckBudget(usage); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
