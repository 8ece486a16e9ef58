package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/record"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

const (
	// shownCalls is how many a person sees who has not said.
	shownCalls = 50
	maxLast    = 100_000
)

type callsFlags struct {
	record.Filter
	since                   time.Time
	last                    uint
	follow, summary, asJSON bool
}

func (a *app) callsCommand() *cobra.Command {
	var f callsFlags
	cmd := &cobra.Command{
		Use:   "calls [SERVER]",
		Short: "Show which tools were called, by whom, and how that went",
		Long: `Show the recorded calls of all hosts, running or not, oldest first. SERVER may be an
instance's id. The record holds no arguments and no results.`,
		Example: "  mcpherd calls --failed --since 1h\n  mcpherd calls playwright --client codex --summary",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.Failed, "failed", false, "only calls that ended in an error")
	flags.StringVar(&f.Client, "client", "", "only those of a client: its pid, or part of its `name`")
	sinceFlag(cmd, &f.since, "only calls since this `time`")
	flags.UintVarP(&f.last, "last", "n", shownCalls, "only the last `number` of calls, or with 0 all; all with --json or --since")
	flags.BoolVarP(&f.follow, "follow", "f", false, "keep printing until interrupted")
	flags.BoolVar(&f.summary, "summary", false, "sum the calls up by tool")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, one object a line")
	cmd.MarkFlagsMutuallyExclusive("summary", "follow")
	cmd.MarkFlagsMutuallyExclusive("summary", "last")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.Server = firstOf(args); !flags.Changed("last") && (f.asJSON || flags.Changed("since")) {
			f.last = 0
		}
		if f.last > maxLast {
			return usagef("--last is at most %d; 0 prints all calls", maxLast)
		}
		dir, err := state.DefaultDir()
		if err != nil {
			return err
		}
		out := bufio.NewWriter(a.stdout)
		view, calls := newCallsView(out, f.asJSON), f.Of(record.Calls(dir, f.since))
		if f.summary {
			err = view.summarize(cmd.Context(), calls)
		} else {
			err = a.listCalls(cmd.Context(), f, calls, view)
		}
		if cmd.Context().Err() != nil && f.follow {
			err = nil
		} else if err == nil && view.printed == 0 && !f.asJSON {
			fmt.Fprintln(a.stderr, "No such calls are on record.")
		}
		return cmp.Or(err, out.Flush())
	}
	return cmd
}

func (a *app) listCalls(ctx context.Context, f callsFlags, calls record.CallSource, view *callsView) (err error) {
	if latest := (record.Latest{Limit: int(f.last)}); f.last == 0 {
		err = view.printAll(ctx, calls)
	} else if err = calls(ctx, func(c record.Call) error { latest.Add(c); return nil }); err == nil {
		if earlier := latest.Total - latest.Limit; earlier > 0 && !f.asJSON {
			fmt.Fprintf(a.stderr, "Leaving out %s; `-n 0` prints all.\n", count(earlier, "earlier call"))
			a.stderr.Flush(time.Second)
		}
		err = view.print(latest.Calls())
	}
	for err == nil && f.follow {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
			err = view.printAll(ctx, calls)
		}
	}
	return err
}
