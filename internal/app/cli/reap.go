package cli

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/container"
	"github.com/mcpherd/mcpherd/internal/process/ledger"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

type leftover struct {
	Server     string         `json:"server"`
	Processes  []processInfo  `json:"processes"`
	Containers []container.ID `json:"containers,omitempty"`
	Error      string         `json:"error,omitempty"`
}

type processInfo struct {
	PID    int    `json:"pid"`
	Name   string `json:"name"`
	Memory uint64 `json:"memory"`
}

func (a *app) reapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reap",
		Short: "End the processes that dead hosts left behind",
		Long: `End the servers that outlived both their host and their plugin. Every start of a
host or a server does this too. The servers of a living host are never touched.`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "list them, and end none")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := state.DefaultDir()
		if err != nil {
			return err
		}
		book, err := ledger.Open(dir)
		if err != nil {
			return err
		}
		// Memory can be measured only while they live.
		findings, memory := book.Reap(cmd.Context(), true), map[proc.ID]uint64{}
		for _, f := range findings {
			for i, p := range f.Processes {
				memory[p.ID] = proc.Memory(f.Processes[i : i+1])
			}
		}
		if !*dryRun {
			findings = book.Reap(cmd.Context(), false)
		}

		leftovers := describeLeftovers(findings, memory)
		if *asJSON {
			err = printJSON(a, leftovers)
		} else {
			a.printLeftovers(leftovers, *dryRun)
		}
		if slices.ContainsFunc(findings, ledger.Finding.Unfinished) {
			return errReported
		}
		return err
	}
	return cmd
}

func describeLeftovers(findings []ledger.Finding, memory map[proc.ID]uint64) []leftover {
	leftovers := []leftover{}
	for _, f := range findings {
		l := leftover{Server: f.Server, Processes: []processInfo{}, Containers: f.Containers}
		for _, p := range f.Processes {
			l.Processes = append(l.Processes, processInfo{PID: p.PID, Name: p.Name, Memory: memory[p.ID]})
		}
		if f.Err != nil {
			l.Error = f.Err.Error()
		}
		leftovers = append(leftovers, l)
	}
	return leftovers
}

func (a *app) printLeftovers(leftovers []leftover, dryRun bool) {
	verb := "Ended"
	if dryRun {
		verb = "Would end"
	}
	for _, l := range leftovers {
		server := printable.Line(l.Server, 128)
		if len(l.Processes) > 0 {
			fmt.Fprintf(a.stdout, "%s %s of %s, whose host is dead:\n", verb, count(len(l.Processes), "process"), server)
		}
		for _, p := range l.Processes {
			fmt.Fprintf(a.stdout, "  %7d  %-16s %s\n", p.PID, printable.Line(p.Name, 64), humanize.IBytes(p.Memory))
		}
		for _, id := range l.Containers {
			fmt.Fprintf(a.stdout, "%s container %.12s of %s, whose host is dead.\n", verb, id, server)
		}
		if l.Error != "" {
			fmt.Fprintf(a.stderr, "mcpherd: %s: %s\n", server, l.Error)
		}
	}
	if len(leftovers) == 0 {
		fmt.Fprintln(a.stdout, "Nothing was left behind.")
	}
}
