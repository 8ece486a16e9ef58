package main

import (
	"fmt"
	"slices"
	"time"
)

// A contender is one way to reach the trivial server.
type contender struct {
	name string
	// calls is how many small calls it makes in a turn.
	calls int
	// launch returns a client, and the processes to stop afterwards.
	launch func() (client, []*process)
}

// A heat is a floor, and then the contenders that are set against it.
type heat []contender

// A sample is what one launch gave. Times are in seconds.
type sample struct {
	latency, rate float64
	large         [len(largeTools)]float64
	memory        float64
}

// turns is how often each contender of a heat has the machine in one launch.
const turns = 8

var largeTools = [4]string{"base64_first", "base64_last", "escaped_first", "escaped_last"}

func (b *bench) calls() {
	b.configure(1, 5, "")
	header("Path", "Latency", "Calls a second, 32 in flight", "4 MB base64, id first", "id last", "4 MB escaped, id first", "id last", "PSS")
	for _, h := range b.heats() {
		samples := make([][]sample, len(h))
		for range b.launches {
			for i, s := range h.measure() {
				samples[i] = append(samples[i], s)
			}
		}
		report(h[0].name, samples[0], nil)
		for i, c := range h[1:] {
			report(c.name, samples[i+1], samples[0])
		}
	}
}

// report prints medians over the launches. Each ratio is to the floor in the same launch.
func report(name string, samples, floor []sample) {
	cell := func(format string, pick func(sample) float64) string {
		own := figures(samples, pick)
		text := fmt.Sprintf(format, median(own))
		if floor == nil {
			return text
		}
		ratios := figures(floor, pick)
		for i := range ratios {
			ratios[i] = own[i] / ratios[i]
		}
		return text + fmt.Sprintf(" (%.2f×)", median(ratios))
	}
	cells := []string{name, cell("%.0f µs", func(s sample) float64 { return 1e6 * s.latency }), cell("%.0f", func(s sample) float64 { return s.rate })}
	for i := range largeTools {
		cells = append(cells, cell("%.1f ms", func(s sample) float64 { return 1e3 * s.large[i] }))
	}
	memory := ""
	if floor != nil {
		memory = fmt.Sprintf("%.0f MB", median(figures(samples, func(s sample) float64 { return s.memory }))/1e6)
	}
	row(append(cells, memory)...)
}

func figures(samples []sample, pick func(sample) float64) (all []float64) {
	for _, s := range samples {
		all = append(all, pick(s))
	}
	return all
}

// measure launches the whole heat, which then takes short turns, so that the
// machine's moods touch all alike.
func (h heat) measure() []sample {
	clients, processes := make([]client, len(h)), make([][]*process, len(h))
	defer func() { stopAll(slices.Concat(processes...)...) }()
	for i, c := range h {
		clients[i], processes[i] = c.launch()
	}
	inTurns := func(turns int, measure func(contender, client) time.Duration) []float64 {
		return takeTurns(turns, len(h), func(i int) time.Duration { return measure(h[i], clients[i]) })
	}

	samples := make([]sample, len(h))
	for i, took := range inTurns(turns, func(c contender, client client) time.Duration { return latency(client, "echo", c.calls) }) {
		samples[i].latency, samples[i].memory = took, ownPSS(processes[i]...)
	}
	for i, took := range inTurns(turns, func(c contender, client client) time.Duration {
		return timed(func() { client.flood("echo", 8*c.calls) })
	}) {
		samples[i].rate = float64(8*h[i].calls) / took
	}
	for n, tool := range largeTools {
		for i, took := range inTurns(3, func(c contender, client client) time.Duration { return largeLatency(c.name, client, tool) }) {
			samples[i].large[n] = took
		}
	}
	return samples
}

// takeTurns returns each party's median, in seconds, after a turn to warm up.
func takeTurns(turns, parties int, turn func(party int) time.Duration) []float64 {
	times := make([][]time.Duration, parties)
	for range turns + 1 {
		for i := range parties {
			times[i] = append(times[i], turn(i))
		}
	}
	medians := make([]float64, parties)
	for i := range parties {
		medians[i] = median(times[i][1:]).Seconds()
	}
	return medians
}

func largeLatency(name string, c client, tool string) time.Duration {
	return timed(func() {
		if size := call(c, tool); size < 4e6 {
			check(fmt.Errorf("%s: %s gave only %d bytes", name, tool, size))
		}
	})
}

func stopAll(processes ...*process) {
	for _, p := range processes {
		p.stop()
	}
}

func latency(c client, tool string, n int) time.Duration {
	return medianOf(n, func(int) { call(c, tool) })
}

// medianOf times n pieces of work, after a tenth as many to warm up.
func medianOf(n int, work func(i int)) time.Duration {
	var times []time.Duration
	for i := range n + n/10 {
		times = append(times, timed(func() { work(i) }))
	}
	return median(times[n/10:])
}
