package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// A statusView lays a status out for a person.
type statusView struct {
	screen
	out io.Writer
	now time.Time
}

func (v statusView) render(status control.Survey) {
	shared := slices.DeleteFunc(slices.Clone(status.Servers), func(s control.Instance) bool { return s.Private })
	private, info := status.Servers[len(shared):], status.Host
	if status.Running {
		budget := ""
		if info.Budget.Memory > 0 {
			budget = " of a budget of " + humanize.IBytes(info.Budget.Memory)
		}
		fmt.Fprintf(v.out, "mcpherd %s, pid %d, up %s: %s%s\n", info.Version, info.Process.PID, roughly(v.now.Sub(info.Started)), totals(shared), budget)
	} else {
		fmt.Fprintln(v.out, "No shared host is running. `mcpherd connect` starts one when a client needs it.")
	}
	v.table(shared)
	if len(private) > 0 {
		fmt.Fprintf(v.out, "\nUnder `run` or `serve --stdio`: %s\n", totals(private))
		v.table(private)
	}

	for _, pid := range status.Silent {
		v.remark(yellow, fmt.Sprintf("The host with pid %d does not answer", pid), "Its client may be suspended. Its servers are not shown.")
	}
	switch {
	case info.Stopping:
		v.remark(yellow, "The host is stopping", "It is finishing its last calls. New ones wait for the next host.")
	case info.PendingUpgrade != "":
		v.remark(yellow, "An upgrade to "+info.PendingUpgrade+" is pending",
			"It waits until no call is in flight and no session's server is running. `mcpherd stop` forces it.")
	}
	if info.Budget.Exceeded {
		v.remark(yellow, "Over the memory budget", "The servers that are in use, or have no idle_timeout, need more. They keep running.")
	}
	if info.ConfigError != "" {
		v.remark(red, "The configuration was refused, and the last good one is in force", info.ConfigError)
	}
	for _, s := range status.Servers {
		if s.LastError != "" {
			v.remark(stateColour(s.State), s.Label+", last error", s.LastError)
		}
		if s.Sandbox != nil && len(s.Sandbox.Gaps) > 0 {
			v.remark(yellow, s.Label+", gaps in its sandbox", strings.Join(s.Sandbox.Gaps, "\n"))
		}
		if s.Sandbox != nil && len(s.Sandbox.Denials) > 0 {
			v.remark(yellow, s.Label+", in its sandbox", strings.Join(s.Sandbox.Denials, "\n"))
		}
		if len(s.Problems) > 0 {
			v.remark(yellow, s.Label+", in its lists", strings.Join(s.Problems, "\n"))
		}
	}
}

// totals counts a program once, however many sessions it has.
func totals(servers []control.Instance) string {
	clients, processes, memory := map[host.ClientStatus]bool{}, 0, uint64(0)
	unnamed := 0 // An older host names none.
	for _, s := range servers {
		for _, client := range s.UsedBy {
			clients[client] = true
		}
		if s.UsedBy == nil {
			unnamed += s.Clients
		}
		processes, memory = processes+len(s.PIDs), memory+s.Memory
	}
	return count(len(clients)+unnamed, "client") + ", " + count(processes, "process") + ", " + humanize.IBytes(memory)
}

func (v statusView) table(servers []control.Instance) {
	if len(servers) == 0 {
		return
	}
	titles := []string{"SERVER", "STATE", "CLIENTS", "PROCS", "MEMORY", "CALLS", "LAST USE", "NEXT", "WORKSPACE"}
	hasPackages := slices.ContainsFunc(servers, func(s control.Instance) bool { return s.Package != "" })
	if hasPackages {
		titles = append(titles, "PACKAGE")
	}
	var rows []row
	for _, s := range servers {
		r := row{cells: v.cells(s), colours: map[int]string{1: stateColour(s.State)}, notes: notesOn(s)}
		if hasPackages {
			r.cells = append(r.cells, cmp.Or(s.Package, "-"))
		}
		rows = append(rows, r)
	}
	fmt.Fprintln(v.out)
	_ = (&table{screen: v.screen, out: v.out, titles: titles, firstNumber: 2, lastNumber: 5}).print(rows...) // It is a buffer.
}

func (v statusView) cells(s control.Instance) []string {
	cells := []string{s.Label, s.State, strconv.Itoa(s.Clients), "-", "-", strconv.FormatUint(s.Calls, 10), "-", "-", v.shorten(s.Workspace)}
	if len(s.PIDs) > 0 {
		cells[3], cells[4] = strconv.Itoa(len(s.PIDs)), humanize.IBytes(s.Memory)
	}
	switch {
	case s.InFlight > 0:
		cells[6] = fmt.Sprintf("%d in flight", s.InFlight)
	case !s.LastUse.IsZero():
		cells[6] = roughly(v.now.Sub(s.LastUse)) + " ago"
	}
	if !s.Next.IsZero() {
		cells[7] = s.NextReason + " in " + roughly(s.Next.Sub(v.now))
	}
	return cells
}

func notesOn(s control.Instance) (notes []string) {
	var clients []string
	for _, client := range s.UsedBy {
		clients = append(clients, clientName(client.Name, client.PID))
	}
	if s.ID != "" {
		notes = append(notes, s.ID+" for "+cmp.Or(strings.Join(clients, ", "), "no client"))
	}
	if s.Apart != "" {
		notes = append(notes, s.Apart)
	}
	if s.Variables != nil {
		notes = append(notes, "variables: "+cmp.Or(strings.Join(s.Variables, " "), "none"))
	}
	return notes
}

func stateColour(state string) string {
	switch state {
	case host.StateReady:
		return green
	case host.StateDormant:
		return faint
	case host.StateParked, host.StateUnusable, host.StateNeedsLogin:
		return red
	}
	return yellow
}

func (v statusView) remark(colour, title, text string) {
	fmt.Fprintf(v.out, "\n%s\n  %s\n", v.paint(colour, printable.Line(title, 200)+":"), strings.ReplaceAll(printable.Text(text), "\n", "\n  "))
}

// roughly gives a duration in its two largest units.
func roughly(d time.Duration) string {
	d = max(d, 0).Round(time.Second)
	switch {
	case d < time.Minute:
		return d.String()
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < 24*time.Hour:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/(24*time.Hour), d%(24*time.Hour)/time.Hour)
}
