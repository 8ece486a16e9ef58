package main

import (
	"fmt"
	"os"
	"time"
)

// A crowd is a host whose servers all run, and whose HTTP clients each see all of them.
type crowd struct {
	site
	servers int
	clients []client
	// starting is the time to start every server, and joining that for every
	// client to initialize and make a call.
	starting, joining time.Duration
	memory            float64
}

func (b *bench) gather(servers, clients, tools int) *crowd {
	// Each crowd is a host of its own, so that they can be measured in turn.
	own := *b
	own.dir = must(os.MkdirTemp(b.dir, "crowd"))
	own.configure(servers, tools/servers, "")
	c := &crowd{site: own.serve(), servers: servers}
	web := newWebClient()
	join := func() client { return newHTTPClient(web, c.url+"/mcp", c.token) }
	c.starting = timed(func() { join().request("tools/list", "{}") })
	c.joining = timed(func() {
		for i := range clients {
			c.clients = append(c.clients, join())
			c.call(i)
		}
	})
	time.Sleep(quiet)
	c.memory = anonymous(c.PID)
	return c
}

func (c *crowd) call(i int) { call(c.clients[i%len(c.clients)], fmt.Sprintf("s%d__echo", i%c.servers)) }

func (b *bench) scale() {
	sizes := [][3]int{{1, 1, 5}, {20, 100, 1000}, {200, 1000, 10_000}}
	var crowds []*crowd
	for _, size := range sizes {
		c := b.gather(size[0], size[1], size[2])
		defer c.stop()
		crowds = append(crowds, c)
	}
	one, spread := make([][]time.Duration, len(crowds)), make([][]time.Duration, len(crowds))
	for range b.launches {
		for i, c := range crowds {
			one[i] = append(one[i], latency(c.clients[0], "s0__echo", 1000))
			var times []time.Duration
			for n := range 1000 {
				times = append(times, timed(func() { c.call(n) }))
			}
			spread[i] = append(spread[i], median(times))
		}
	}

	header("Servers, clients, tools", "Latency of one client", "Of all in turn", "Starting all servers", "Joining all clients", "Host's anonymous memory")
	for i, c := range crowds {
		against := func(times [][]time.Duration) string {
			return fmt.Sprintf("%s (%.2f×)", microseconds(median(times[i])), float64(median(times[i]))/float64(median(times[0])))
		}
		row(fmt.Sprintf("%d, %d, %d", sizes[i][0], sizes[i][1], sizes[i][2]), against(one), against(spread),
			milliseconds(c.starting), milliseconds(c.joining), megabytes(c.memory))
	}
}
