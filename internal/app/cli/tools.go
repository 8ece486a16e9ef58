package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/mcpclient"
	"github.com/mcpherd/mcpherd/internal/app/record"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

// A toolReport is a server's tools, what they cost, and whether they earn it.
type toolReport struct {
	mcpclient.ToolList
	mcpclient.Cost
	// Calls counts the recorded ones by tool, and Unused are the tools with none.
	Calls    map[string]int `json:"calls"`
	Unused   []string       `json:"unused"`
	Warnings []string       `json:"warnings,omitempty"`
}

func (a *app) toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [SERVER]",
		Short: "List the tools of one server or of all, with their size and their use",
		Long: `List tools, with how much of a model's context each takes and how often it was called.
A server is started only if its tools are not in the catalogue yet.`,
		Args: cobra.MaximumNArgs(1),
	}
	asJSON, profile := jsonFlag(cmd), cmd.Flags().String("profile", "", "list only those in the profile of this `name`")
	unused := cmd.Flags().Bool("unused", false, "list only those with no call on record")
	var since time.Time
	sinceFlag(cmd, &since, "count only the calls since this `time`")
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		h, err := a.reachHost(cmd.Context(), *profile)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, h.Close()) }()
		if len(names) == 0 {
			names = h.Servers()
		}
		reports, first, err := reportTools(cmd.Context(), h, names, since, *unused)
		if err != nil {
			return err
		}

		if *asJSON {
			err = printJSON(a, reports)
		} else {
			err = a.printTools(reports, first)
		}
		for _, report := range reports {
			for _, warning := range report.Warnings {
				fmt.Fprintf(a.stderr, "Warning: server %q: %s\n", report.Server, warning)
			}
			if report.Error != "" {
				a.report(errors.New(report.Error))
				err = errReported
			}
		}
		return err
	}
	return cmd
}

// reportTools also returns the time of the first call that it has counted, if any.
func reportTools(ctx context.Context, h *mcpclient.Host, servers []string, since time.Time, onlyUnused bool) ([]toolReport, time.Time, error) {
	reports, calls := []toolReport{}, map[string]map[string]int{}
	for _, list := range h.ListTools(ctx, servers) {
		calls[list.Server] = map[string]int{}
		for _, tool := range list.Tools {
			calls[list.Server][tool.Get("name").Text()] = 0
		}
		inspection, _ := h.Inspect(ctx, list.Server) // The list has said what is wrong, or the host is older.
		reports = append(reports, toolReport{ToolList: list, Calls: calls[list.Server], Unused: []string{}, Warnings: inspection.Problems})
	}
	dir, err := state.DefaultDir()
	if err != nil {
		return nil, time.Time{}, err
	}
	first, err := record.CountUses(ctx, dir, since, calls)
	for i := range reports {
		r := &reports[i]
		all := slices.Clone(r.Tools)
		r.Tools = r.Tools[:0]
		for _, tool := range all {
			name := tool.Get("name").Text()
			if r.Calls[name] == 0 {
				r.Unused = append(r.Unused, name)
			}
			if r.Calls[name] == 0 || !onlyUnused {
				r.Tools, r.Cost = append(r.Tools, tool), r.Plus(mcpclient.CostOf(tool))
			}
		}
	}
	return reports, first, err
}

func (a *app) printTools(reports []toolReport, firstCall time.Time) error {
	var tools, sums []row
	var all, allUnused mcpclient.Cost
	sum := func(title string, cost, unused mcpclient.Cost) row {
		return row{cells: []string{title, thousands(cost.Count), thousands(cost.Bytes), thousands(cost.Tokens), thousands(unused.Count), thousands(unused.Tokens)}}
	}
	for _, r := range reports {
		var unused mcpclient.Cost
		for _, tool := range r.Tools {
			name, cost := tool.Get("name").Text(), mcpclient.CostOf(tool)
			if r.Calls[name] == 0 {
				unused = unused.Plus(cost)
			}
			summary, _, _ := strings.Cut(strings.TrimSpace(tool.Get("description").Text()), "\n")
			tools = append(tools, row{cells: []string{r.Server, name, thousands(cost.Tokens), strconv.Itoa(r.Calls[name]), printable.Line(summary, 80)}})
		}
		if r.Error == "" {
			sums, all, allUnused = append(sums, sum(r.Server, r.Cost, unused)), all.Plus(r.Cost), allUnused.Plus(unused)
		}
	}
	if len(sums) == 0 {
		return nil
	} else if len(sums) > 1 {
		sums = append(sums, sum("in all", all, allUnused))
	}

	screen := stdoutScreen()
	toolTable := table{screen: screen, out: a.stdout, titles: []string{"SERVER", "TOOL", "TOKENS", "CALLS", "DESCRIPTION"}, firstNumber: 2, lastNumber: 3}
	sumTable := table{screen: screen, out: a.stdout, titles: []string{"SERVER", "TOOLS", "BYTES", "TOKENS", "UNUSED", "THEIR TOKENS"}, firstNumber: 1, lastNumber: 5}
	counted := "No calls are on record."
	if !firstCall.IsZero() {
		counted = "Calls are counted from " + localTime(firstCall) + "."
	}
	err := toolTable.print(tools...)
	fmt.Fprintln(a.stdout)
	err = errors.Join(err, sumTable.print(sums...))
	fmt.Fprintf(a.stdout, "\nTokens are an estimate. %s\n", counted)
	return err
}

func thousands(n int) string { return humanize.Comma(int64(n)) }
