package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

func (a *app) installCommand() *cobra.Command {
	var in manage.Installation
	cmd := &cobra.Command{
		Use:   "install [CLIENT [FILE...]]",
		Short: "Point a client's servers at mcpherd",
		Long: `Add a client's servers to the configuration, and point each of its entries at
mcpherd under its old name. Each server is started once, and an entry that fails is
left as it was. Variables and secrets stay in the client's file, as does all else.
From then on the client also has the servers that you add.

CLIENT is one of ` + strings.Join(clientNames(), ", ") + `.
Without one, the clients on this machine are listed.`,
		Example: "  mcpherd install --all --secrets\n  mcpherd install codex --profile read-only\n  mcpherd install claude-code --project --dry-run",
	}
	all, dryRun := selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && !*all && !in.Secrets && in.Profile == nil {
			return a.manage(true, func(m manage.Manager) error { return a.listClients(cmd.Context(), m) })
		}
		if err := selectFiles(&in.Selection, *all, args); err != nil {
			return err
		}
		return a.manage(*dryRun, func(m manage.Manager) error { return m.Install(cmd.Context(), in) })
	}
	cmd.Flags().BoolVar(&in.Project, "project", false, "also change this folder's files, and files that git tracks")
	cmd.Flags().BoolVar(&in.Share, "share", false, shareUsage)
	cmd.Flags().BoolVar(&in.Secrets, "secrets", false, "move tokens out of the client's file, into the encrypted store")
	cmd.Flags().Func("profile", "hold the client to the tools of the profile of this `name`, such as read-only; --profile= lifts that", func(name string) error {
		in.Profile = &name
		return nil
	})
	return cmd
}

func (a *app) uninstallCommand() *cobra.Command {
	var choice manage.Selection
	cmd := &cobra.Command{
		Use:   "uninstall CLIENT [FILE...]",
		Short: "Undo install",
		Long: `Put back the entries that install changed, and take out those that mcpherd added, in
every file of the client or in those named. Whatever has been changed since is kept.
The servers stay in mcpherd's own configuration, as other clients may use them.`,
	}
	all, dryRun := selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := selectFiles(&choice, *all, args); err != nil {
			return err
		}
		return a.manage(*dryRun, func(m manage.Manager) error { return m.Uninstall(cmd.Context(), choice) })
	}
	cmd.Flags().BoolVar(&choice.Project, "project", false, "also change files that git tracks")
	return cmd
}

// selectionFlags adds what install and uninstall have in common.
func selectionFlags(cmd *cobra.Command) (all, dryRun *bool) {
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return clientNames(), cobra.ShellCompDirectiveNoFileComp
	}
	return cmd.Flags().Bool("all", false, "take every client on this machine"), dryRunFlag(cmd)
}

func selectFiles(choice *manage.Selection, all bool, args []string) (err error) {
	if all == (len(args) > 0) {
		return usagef("name one client, or give --all")
	}
	if !all {
		choice.Files = args[1:]
		choice.Client, err = clientNamed(args[0])
	}
	return err
}

func (a *app) listClients(ctx context.Context, m manage.Manager) error {
	list, err := m.List(ctx)
	if err != nil {
		return err
	}
	if len(list.Clients) == 0 {
		m.Report.Say("No client was found. If yours is elsewhere, run: mcpherd install CLIENT FILE")
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLIENT\tINSTALLED\tPROFILE\tDIRECT ENTRIES\tFILE")
	for _, c := range list.Clients {
		installed := "no"
		if c.Installed {
			installed = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", c.Client, installed, cmp.Or(c.Profile, "-"), c.Direct, printable.Text(c.File))
	}
	fmt.Fprintln(table, "\nInstall one with `mcpherd install CLIENT`, or all with `mcpherd install --all`.")
	return table.Flush()
}
