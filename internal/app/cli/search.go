package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/registry"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

type searchResult struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Status      string   `json:"status"`
	Kinds       []string `json:"kinds"`
	Description string   `json:"description"`
}

func registryFlag(cmd *cobra.Command) *string {
	address := cmd.Flags().String("registry", "", "`URL` of the MCP registry (default $"+registry.URLVariable+", else the official one)")
	*address = os.Getenv(registry.URLVariable)
	return address
}

func (a *app) searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search WORD",
		Short: "Find servers in the MCP registry",
		Long:  "Find the servers in the MCP registry that have a word in their name. Anyone may publish\nthere; a name starts with the domain or GitHub account that did.",
		Args:  cobra.ExactArgs(1),
	}
	asJSON, address := jsonFlag(cmd), registryFlag(cmd)
	limit := cmd.Flags().Int("limit", 30, "show at most this `number` of servers")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := registry.NewClient(*address)
		if err != nil {
			return usageError{err}
		} else if *limit < 1 {
			return usagef("--limit must be at least 1")
		}
		if stdoutScreen().terminal {
			fmt.Fprintln(a.stderr, "Asking the registry, which can be slow.")
		}
		servers, more, err := client.Search(cmd.Context(), args[0], *limit)
		results := []searchResult{}
		for _, s := range servers {
			results = append(results, searchResult{s.Name, s.Version, s.Status, s.Kinds(), s.Description})
		}
		switch {
		case err != nil && len(results) == 0:
			return err
		case *asJSON:
			return errors.Join(err, printJSON(a, results))
		case len(results) == 0:
			return fmt.Errorf("no server in the registry has %q in its name", args[0])
		}
		return errors.Join(err, a.printSearch(results, more))
	}
	return cmd
}

func (a *app) printSearch(results []searchResult, more bool) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tVERSION\tKINDS\tDESCRIPTION")
	for _, r := range results {
		if r.Status != registry.Active {
			r.Description = "(" + r.Status + ") " + r.Description
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n",
			printable.Line(r.Name, 200), printable.Line(r.Version, 30), printable.Line(strings.Join(r.Kinds, ","), 30), printable.Line(r.Description, 100))
	}
	if more {
		fmt.Fprintln(table, "There are more; raise --limit.")
	}
	return table.Flush()
}
