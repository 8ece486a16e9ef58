package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/manage"
	"github.com/mcpherd/mcpherd/internal/app/prompt"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
)

func (a *app) secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Keep tokens in an encrypted store",
		Long:  `Keep tokens in an encrypted store. A transport block uses one as secret("NAME").`,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.secretSetCommand(), a.secretListCommand(), a.secretRemoveCommand())
	return cmd
}

func (a *app) secretSetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "set NAME",
		Short:   "Store a secret, or renew it",
		Long:    "Store a secret from a prompt, or from stdin. Running servers get a new value before\ntheir next call.",
		Example: "  mcpherd secret set GITHUB_TOKEN\n  gh auth token | mcpherd secret set GITHUB_TOKEN",
		RunE: func(cmd *cobra.Command, args []string) error {
			// Nothing is quoted, in case the value was given.
			if len(args) != 1 {
				return usagef("give one name; the value is asked for, or read from stdin")
			} else if err := configfile.CheckSecretName(args[0]); err != nil {
				return usagef("a secret's name %w", err)
			}
			value, err := readSecret(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.manage(false, func(m manage.Manager) error { return m.SetSecret(cmd.Context(), args[0], value) })
		},
	}
}

func readSecret(ctx context.Context, name string) (string, error) {
	if p := prompt.New(os.Stdin, os.Stderr); p.IsTerminal() {
		return p.Ask(ctx, "Value of "+name, true)
	}
	return prompt.Interruptibly(ctx, func() (string, error) { return secret.Decode(os.Stdin) })
}

func (a *app) secretRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Delete a secret",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.manage(false, func(m manage.Manager) error { return m.RemoveSecret(cmd.Context(), args[0]) })
		},
	}
}

func (a *app) secretListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the secrets, and the servers that use them, without values", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return a.manage(true, func(m manage.Manager) error {
			list, err := m.Secrets()
			if err != nil {
				return err
			} else if *asJSON {
				return printJSON(a, list)
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tFROM\tCHANGED\tSERVERS")
			for _, s := range list {
				changed := "-"
				if !s.Changed.IsZero() {
					changed = s.Changed.Local().Format(time.DateTime)
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.Name, s.From, changed, cmp.Or(strings.Join(s.Servers, ", "), "-"))
			}
			return table.Flush()
		})
	}
	return cmd
}
