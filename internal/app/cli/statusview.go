package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// A statusView lays a status out for a person.
type statusView struct {
	screen
	out io.Writer
	now time.Time
}

func (v statusView) render(status hostStatus) {
	if !status.Running {
		fmt.Fprintln(v.out, "No shared host is running. `mcpherd connect` starts one when a client needs it.")
		return
	}
	var processes int
	var memory uint64
	rows := [][]string{{"SERVER", "STATE", "CLIENTS", "PROCS", "MEMORY", "CALLS", "LAST USE", "NEXT", "WORKSPACE"}}
	for _, s := range status.Servers {
		processes += len(s.PIDs)
		memory += s.Memory
		rows = append(rows, v.row(s))
	}
	if slices.ContainsFunc(status.Servers, func(s host.ServerStatus) bool { return s.Package != "" }) {
		rows[0] = append(rows[0], "PACKAGE")
		for i, s := range status.Servers {
			rows[i+1] = append(rows[i+1], printable.Line(cmp.Or(s.Package, "-"), 200))
		}
	}
	info, used := status.Host, humanize.IBytes(memory)
	if info.Budget.Memory > 0 {
		used += " of a budget of " + humanize.IBytes(info.Budget.Memory)
	}
	fmt.Fprintf(v.out, "mcpherd %s, pid %d, up %s: %s, %s, %s\n\n", info.Version, info.Process.PID,
		roughly(v.now.Sub(info.Started)), count(info.Clients, "client"), count(processes, "process"), used)
	v.table(rows)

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
		if len(s.Problems) > 0 {
			v.remark(yellow, s.Label+", in its lists", strings.Join(s.Problems, "\n"))
		}
	}
}

func (v statusView) row(s host.ServerStatus) []string {
	row := []string{s.Label, s.State, strconv.Itoa(s.Clients), "-", "-", strconv.FormatUint(s.Calls, 10), "-", "-", v.shorten(s.Workspace)}
	if len(s.PIDs) > 0 {
		row[3], row[4] = strconv.Itoa(len(s.PIDs)), humanize.IBytes(s.Memory)
	}
	switch {
	case s.InFlight > 0:
		row[6] = fmt.Sprintf("%d in flight", s.InFlight)
	case !s.LastUse.IsZero():
		row[6] = roughly(v.now.Sub(s.LastUse)) + " ago"
	}
	if !s.Next.IsZero() {
		row[7] = s.NextReason + " in " + roughly(s.Next.Sub(v.now))
	}
	if s.Apart != "" {
		row[8] += " (" + s.Apart + ")"
	}
	for i := range row {
		row[i] = printable.Line(row[i], 200)
	}
	return row
}

func (v statusView) shorten(dir string) string {
	if home, err := os.UserHomeDir(); err == nil && v.terminal && strings.HasPrefix(dir+string(os.PathSeparator), home+string(os.PathSeparator)) {
		return "~" + dir[len(home):]
	}
	return cmp.Or(dir, "-")
}

// table pads before it paints, which text/tabwriter cannot do.
func (v statusView) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	const stateColumn, firstNumber, lastNumber = 1, 2, 5
	for n, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			switch {
			case i >= firstNumber && i <= lastNumber:
				cell = fmt.Sprintf("%*s", widths[i], cell)
			case i < len(row)-1:
				cell = fmt.Sprintf("%-*s", widths[i], cell)
			}
			switch {
			case n == 0:
				cell = v.paint(bold, cell)
			case i == stateColumn || row[stateColumn] == "dormant":
				cell = v.paint(stateColour(row[stateColumn]), cell)
			}
			cells[i] = cell
		}
		fmt.Fprintln(v.out, strings.Join(cells, "  "))
	}
}

func stateColour(state string) string {
	switch state {
	case "ready":
		return green
	case "dormant":
		return faint
	case "parked", "unusable", "needs login":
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
