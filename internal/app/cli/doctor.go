package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/doctor"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration, the machine and each server",
		Long: `Check the configuration, try the machine's containment with a real leak, and start
each server once. Also list the MCP servers that other programs have abandoned;
those are never ended.`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := a.configFile()
		if err != nil {
			return err
		}
		findings := doctor.Examine(cmd.Context(), path, localClient(""))
		if *asJSON {
			err = printJSON(a, findings)
		} else {
			a.printFindings(findings)
		}
		if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Failure }) {
			return errReported
		}
		return err
	}
	return cmd
}

// canaryCommand is the leak with which doctor tries the machine.
func canaryCommand() *cobra.Command {
	return &cobra.Command{Use: doctor.CanaryCommand, Hidden: true, RunE: func(_ *cobra.Command, args []string) error {
		return doctor.Canary(args)
	}}
}

func (a *app) printFindings(findings []doctor.Finding) {
	const indent = "\n         "
	screen := stdoutScreen()
	colours := map[doctor.Verdict]string{doctor.OK: green, doctor.Warning: yellow, doctor.Failure: red}
	for _, f := range findings {
		text := f.Subject + ": " + f.Text
		if f.Remedy != "" {
			text += "\n→ " + f.Remedy
		}
		fmt.Fprintf(a.stdout, "%s  %s\n", screen.paint(colours[f.Verdict], fmt.Sprintf("%-7s", f.Verdict)), strings.ReplaceAll(printable.Text(text), "\n", indent))
	}
}
