package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/prompt"
	"github.com/mcpherd/mcpherd/internal/app/tooldiff"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

func (a *app) approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve SERVER",
		Short: "Review the tools that a pinned server has added or changed, and trust them",
		Long: `Show how a server's tools differ from those that were pinned, with invisible characters
spelled out, and ask whether to trust them. Until then, no client sees or calls them.`,
		Args: cobra.ExactArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "approve without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		label, err := a.pinnedLabel(args[0])
		if err != nil {
			return err
		}
		changes, err := host.PendingTools(label, host.Options{})
		if err != nil {
			return err
		} else if len(changes) == 0 {
			fmt.Fprintf(a.stdout, "No tool of %s waits for approval.\n", label)
			return nil
		}
		a.printChanges(changes)
		if !*yes {
			if err := confirm(cmd.Context(), "Trust "+count(len(changes), "tool")+"?"); err != nil {
				return fmt.Errorf("nothing was approved: %w", err)
			}
		}
		if err := host.ApproveTools(label, changes, host.Options{}); err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "Approved %s of %s.\n", count(len(changes), "tool"), label)
		return nil
	}
	return cmd
}

func confirm(ctx context.Context, question string) error {
	user := prompt.New(os.Stdin, os.Stderr)
	if !user.IsTerminal() {
		return errors.New("there is no terminal to ask at; --yes approves without asking")
	}
	agreed, err := user.Confirm(ctx, question)
	if err == nil && !agreed {
		return errors.New("the answer was not yes")
	}
	return err
}

func (a *app) pinnedLabel(name string) (string, error) {
	cfg, err := a.loadConfig(host.Options{})
	if err != nil {
		return "", err
	}
	server, err := serverCalled(cfg, name)
	if err == nil && !server.Tools.Pin {
		err = fmt.Errorf("server %q is not pinned; give it tools { pin = true }", server.Label)
	}
	return server.Label, err
}

func (a *app) printChanges(changes []host.ToolChange) {
	screen := stdoutScreen()
	for _, change := range changes {
		what := "has changed"
		if change.Old == nil {
			what = "is new"
		}
		fmt.Fprintln(a.stdout, screen.paint(bold, printable.Visible(change.Tool)+" "+what+":"))
		for _, line := range tooldiff.Lines(change.Old, change.New) {
			fmt.Fprintln(a.stdout, screen.paint(map[byte]string{'-': red, '+': green}[line[0]], line))
		}
		fmt.Fprintln(a.stdout)
	}
}
