package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mcpherd/mcpherd/internal/app/record"
)

// callsAtOnce is how many are held, so that their columns line up.
const callsAtOnce = 1000

// A callsView prints calls, or their summary.
type callsView struct {
	out     *bufio.Writer
	asJSON  bool
	table   table
	printed int
}

func newCallsView(out *bufio.Writer, asJSON bool) *callsView {
	titles := []string{"TIME", "CLIENT", "SERVER", "TOOL", "TOOK", "IN", "OUT", "OUTCOME", "WORKSPACE"}
	return &callsView{out: out, asJSON: asJSON, table: table{screen: stdoutScreen(), out: out, titles: titles, firstNumber: 4, lastNumber: 6}}
}

func (v *callsView) printAll(ctx context.Context, calls record.CallSource) error {
	var held []record.Call
	err := calls(ctx, func(c record.Call) (err error) {
		if held = append(held, c); len(held) == callsAtOnce {
			err, held = v.print(held), held[:0]
		}
		return err
	})
	return cmp.Or(err, v.print(held))
}

func (v *callsView) print(calls []record.Call) error { return printEach(v, calls, v.callRow) }

func printEach[T any](v *callsView, values []T, rowOf func(T) row) error {
	v.printed += len(values)
	var rows []row
	for _, value := range values {
		if !v.asJSON {
			rows = append(rows, rowOf(value))
		} else if err := writeJSON(v.out, value, ""); err != nil {
			return err
		}
	}
	if len(rows) > 0 {
		_ = v.table.print(rows...) // The flush has its error.
	}
	return v.out.Flush()
}

func (v *callsView) callRow(c record.Call) row {
	r := row{cells: []string{
		localTime(c.Time), clientName(c.Client, c.ClientPID), cmp.Or(c.Server, "-"), cmp.Or(c.Subject(), "-"), milliseconds(c.Milliseconds),
		humanize.IBytes(uint64(c.RequestBytes)), humanize.IBytes(uint64(c.ResponseBytes)), c.Outcome, v.table.shorten(c.Workspace),
	}}
	if c.Failed() {
		r.colours = map[int]string{7: red}
	}
	if c.Error != "" {
		r.notes = []string{c.Error}
	}
	return r
}

func (v *callsView) summarize(ctx context.Context, calls record.CallSource) error {
	var summary record.Summary
	if err := calls(ctx, func(c record.Call) error { summary.Add(c); return nil }); err != nil {
		return err
	}
	v.table.titles = []string{"SERVER", "TOOL", "CALLS", "FAILED", "MEAN", "MAX", "IN", "OUT", "LAST"}
	v.table.firstNumber, v.table.lastNumber = 2, 7
	return printEach(v, summary.Tallies(), func(t *record.Tally) row {
		return row{cells: []string{
			cmp.Or(t.Server, "-"), cmp.Or(t.Tool, "-"), strconv.Itoa(t.Calls), strconv.Itoa(t.Failed), milliseconds(t.MeanMilliseconds), milliseconds(t.MaxMilliseconds),
			humanize.IBytes(uint64(t.RequestBytes)), humanize.IBytes(uint64(t.ResponseBytes)), localTime(t.Last),
		}}
	})
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func milliseconds(ms float64) string {
	switch {
	case ms < 10:
		return fmt.Sprintf("%.1fms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0fms", ms)
	case ms < 60_000:
		return fmt.Sprintf("%.1fs", ms/1000)
	}
	return roughly(time.Duration(ms) * time.Millisecond)
}

func clientName(name string, pid int) string {
	if name = cmp.Or(name, "unnamed"); pid != 0 {
		return fmt.Sprintf("%s (pid %d)", name, pid)
	}
	return name
}
