package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show which client has which server",
		Long: `Show which client has which server: yes, through the shared host; run, through
mcpherd run; direct, without mcpherd; off; or missing or broken, which sync mends.`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.manage(true, func(m manage.Manager) error {
			switch list, err := m.List(cmd.Context()); {
			case err != nil:
				return err
			case *asJSON:
				return printJSON(a, list)
			case len(list.Servers) == 0:
				m.Report.Say("There are no servers; see mcpherd add.")
				return nil
			default:
				return a.printListing(list)
			}
		})
	}
	return cmd
}

func (a *app) printListing(list manage.Listing) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "SERVER")
	for _, c := range list.Clients {
		if fmt.Fprintf(table, "\t%s", c.Client); c.Profile != "" {
			fmt.Fprintf(table, " (%s)", printable.Line(c.Profile, 40))
		}
	}
	for _, server := range list.Servers {
		if fmt.Fprintf(table, "\n%s", printable.Line(server.Name, 128)); len(server.Workspaces) > 0 {
			fmt.Fprintf(table, " (%s)", printable.Line(strings.Join(server.Workspaces, ", "), 80))
		}
		for _, c := range list.Clients {
			fmt.Fprintf(table, "\t%s", cmp.Or(server.Clients[c.Client], "-"))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
