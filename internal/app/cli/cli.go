// Package cli is the mcpherd command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/version"
)

// The exit statuses besides 0.
const (
	statusFailure = 1
	statusUsage   = 2
)

// errReported is a failure that has been explained already.
var errReported = errors.New("reported")

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An app is what all commands share.
type app struct {
	stdout io.Writer
	stderr *logs.Queue

	configPath string
	logLevel   string
	logFormat  string
	// parsed is set once the command line has been accepted.
	parsed bool
}

// Main runs a command, and returns the exit status.
func Main(args []string) int {
	// A client that dies must not take us down before we have stopped its servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// Signals stay caught to the end: clients send a second within 0.1 s.
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)

	a := &app{stdout: &interruptibleWriter{to: os.Stdout, interrupted: ctx.Done()}, stderr: safeStderr()}
	defer func() { a.stderr.Flush(time.Second) }()

	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return statusFailure
	case misused || !a.parsed:
		fmt.Fprintf(a.stderr, "mcpherd: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return statusUsage
	}
	a.report(err)
	return statusFailure
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mcpherd",
		Short: "A host for MCP servers that never leaks a process",
		Long: `mcpherd starts an MCP server when a tool is called, stops it when it is idle or
old, and leaves no process behind, whoever dies and however.

To fix one leaking server, put this before its command in your client:
  mcpherd run --idle-timeout 15m --`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateFlagGroups(), a.checkLogFlags())
			a.parsed = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "configuration `file` (default $MCPHERD_CONFIG, else mcpherd/config.hcl in your configuration folder)")
	flags.StringVar(&a.logLevel, "log-level", "", "`level` of mcpherd's own log on stderr: debug, info, warn, error or off")
	flags.StringVar(&a.logFormat, "log-format", "text", "`format` of that log: text or json")
	a.addCommands(root)
	addCompletion(root)
	return root
}

// addCompletion adds cobra's command. Left unrunnable, that would answer an unknown
// shell with its help and status 0, and the help would be saved as the script.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

// addCommands lists every command, under its heading in --help.
func (a *app) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Serve clients", a.runCommand(), a.connectCommand(), a.serveCommand())
	group("Set up servers", a.addCommand(), a.removeCommand(), a.listCommand(), a.searchCommand(), a.secretCommand())
	group("Set up clients", a.installCommand(), a.uninstallCommand(), a.syncCommand(), a.importCommand())
	group("Use servers", a.toolsCommand(), a.callCommand(), a.loginCommand(), a.logoutCommand())
	group("See what servers do", a.statusCommand(), a.callsCommand(), a.logsCommand(), a.uiCommand())
	group("Steer servers", a.restartCommand(), a.stopCommand(), a.reloadCommand(), a.approveCommand())
	group("Check and repair", a.doctorCommand(), a.validateCommand(), a.reapCommand())
	root.AddCommand(a.versionCommand())
	// These are hidden: only mcpherd itself runs them.
	root.AddCommand(a.detachCommand(), a.hostCommand(), canaryCommand())
}
