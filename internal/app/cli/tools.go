package cli

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/mcpclient"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

func (a *app) toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [SERVER]",
		Short: "List the tools of one server, or of all",
		Long:  "List tools. A server is started only if its tools are not in the catalogue yet.",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON, profile := jsonFlag(cmd), cmd.Flags().String("profile", "", "list only those in the profile of this `name`")
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		h, err := a.reachHost(cmd.Context(), *profile)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, h.Close()) }()
		if len(names) == 0 {
			names = h.Servers()
		}

		lists := h.ListTools(cmd.Context(), names)
		if *asJSON {
			err = printJSON(a, lists)
		} else {
			err = a.printTools(lists)
		}
		for _, list := range lists {
			if list.Error != "" {
				a.report(errors.New(list.Error))
				err = errReported
			}
		}
		return err
	}
	return cmd
}

func (a *app) printTools(lists []mcpclient.ToolList) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, list := range lists {
		for _, tool := range list.Tools {
			summary, _, _ := strings.Cut(strings.TrimSpace(tool.Get("description").Text()), "\n")
			fmt.Fprintf(table, "%s\t%s\t%s\n", list.Server, printable.Line(tool.Get("name").Text(), 128), printable.Line(summary, 80))
		}
	}
	return table.Flush()
}
