package page

import (
	"maps"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/record"
)

const (
	columns  = 360
	maxStops = 500
	// silence is how long a host's last reading counts. One that was killed writes no other.
	silence = 2*record.ReadEvery + record.ReadEvery/2
)

// A chart is the memory of all hosts' servers over a span of time.
type chart struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Memory is the most in each of its equal columns, and Budget the latest.
	Memory []uint64 `json:"memory"`
	Budget uint64   `json:"budget"`
	// Stops are the latest, with the memory of all hosts just before each.
	Stops []record.Reading `json:"stops"`
	// Stopped counts all stops, and Freed is what they gave back.
	Stopped int    `json:"stopped"`
	Freed   uint64 `json:"freed"`
}

// plot takes readings in order of time.
func plot(readings []record.Reading, from, to time.Time) chart {
	c := chart{From: from, To: to, Memory: make([]uint64, columns), Stops: []record.Reading{}}
	latest := map[string]record.Reading{}
	total := func(at time.Time) (sum uint64) {
		maps.DeleteFunc(latest, func(_ string, r record.Reading) bool { return r.Memory == 0 || at.Sub(r.Time) > silence })
		for _, r := range latest {
			sum += r.Memory
		}
		return sum
	}
	for ; len(readings) > 0 && readings[0].Time.Before(from); readings = readings[1:] {
		latest[readings[0].Host] = readings[0]
	}

	width := to.Sub(from) / columns
	for i := range c.Memory {
		start := from.Add(time.Duration(i) * width)
		c.Memory[i] = total(start)
		for ; len(readings) > 0 && (readings[0].Time.Before(start.Add(width)) || i == columns-1); readings = readings[1:] {
			r := readings[0]
			if r.Stop != nil {
				c.Stops = append(c.Stops, record.Reading{Time: r.Time, Memory: total(r.Time), Stop: r.Stop})
				c.Stopped, c.Freed = c.Stopped+1, c.Freed+r.Stop.Freed
			}
			if r.Budget > 0 {
				c.Budget = r.Budget
			}
			latest[r.Host] = r
			c.Memory[i] = max(c.Memory[i], total(r.Time))
		}
	}
	c.Stops = c.Stops[max(0, len(c.Stops)-maxStops):]
	return c
}
