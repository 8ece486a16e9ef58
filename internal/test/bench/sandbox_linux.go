package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A confinement is one way to run a server, and its samples.
type confinement struct {
	name    string
	command []string

	starts, cpu []time.Duration
	ours, all   []float64
	processes   int
}

// sandbox sets a server in our sandbox against the same without, and in sandbox-runtime's.
func (b *bench) sandbox() {
	s := everythingServer
	b.stock(s)
	ways := []*confinement{
		{name: "No sandbox", command: []string{b.mcpherd, "run", "--", "npx", "-y", s.spec()}},
		{name: "`--sandbox`", command: []string{b.mcpherd, "run", "--allow-net", "site.invalid", "--connect-timeout", "10m", "--", "npx", "-y", s.spec()}},
	}
	if b.sandboxes != "" {
		settings := filepath.Join(b.dir, "srt.json")
		check(os.WriteFile(settings, []byte(`{"network":{"allowedDomains":["site.invalid"],"deniedDomains":[]},"filesystem":{"denyRead":[],"allowWrite":[],"denyWrite":[]}}`), 0o600))
		ways = append(ways, &confinement{name: "sandbox-runtime", command: []string{
			b.mcpherd, "run", "--", must(filepath.Abs(filepath.Join(b.sandboxes, ".bin", "srt"))), "--settings", settings, filepath.Join(b.servers, ".bin", "mcp-server-"+s.name),
		}})
	}
	const warming = 2 // One installs, and one fills Node's cache.
	for launch := range warming + b.launches {
		for _, way := range ways {
			var p *process
			took := timed(func() { p, _ = b.use(s, way.command...) })
			if launch >= warming {
				way.sample(p, took, launch < warming+3)
			}
			p.stop()
		}
	}
	header("server-everything", "Start", "Ratio", "CPU", "Ratio", "Processes", "PSS of mcpherd's", "PSS of all")
	for _, way := range ways {
		row(way.name, milliseconds(median(way.starts)), times(median(way.starts), median(ways[0].starts)),
			milliseconds(median(way.cpu)), times(median(way.cpu), median(ways[0].cpu)),
			strconv.Itoa(way.processes), megabytes(median(way.ours)), megabytes(median(way.all)))
	}
}

func (c *confinement) sample(p *process, took time.Duration, withMemory bool) {
	var cpu time.Duration
	for _, member := range proc.Descendants(p.ID) {
		cpu += cpuTime(member.PID)
	}
	c.starts, c.cpu = append(c.starts, took), append(c.cpu, cpu)
	if !withMemory {
		return
	}
	time.Sleep(quiet)
	var ours float64
	tree := proc.Descendants(p.ID)
	for _, member := range tree {
		if slices.Contains([]string{"mcpherd", "stdio-watchdog"}, member.Name) {
			ours += pss(member.PID)
		}
	}
	c.ours, c.all, c.processes = append(c.ours, ours), append(c.all, ownPSS(p)), len(tree)
}

// cpuTime includes that of the threads and children which have ended.
func cpuTime(pid int) (sum time.Duration) {
	const first, tick = 11, 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // It may have ended.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	for i := first; i < min(first+4, len(fields)); i++ {
		sum += time.Duration(must(strconv.Atoi(fields[i]))) * tick
	}
	return sum
}
