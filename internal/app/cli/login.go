package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/login"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
)

func (a *app) loginCommand() *cobra.Command {
	var flags remoteFlags
	var list, device bool
	user := terminalUser{out: a.stderr}
	cmd := &cobra.Command{
		Use:   "login [flags] (SERVER|URL | --list)",
		Short: "Log in to a remote server",
		Long: `Log in to a remote server with OAuth. Running hosts use the login at once.

If the browser is on another machine, use --device. Where that is not offered, the
browser ends at an address that it cannot load. Paste that address here.`,
		Example: "  mcpherd login tracker\n  mcpherd login https://mcp.example.com/mcp\n  mcpherd login --list",
	}
	cmd.Flags().BoolVar(&user.noBrowser, "no-browser", false, "only print the address to open")
	cmd.Flags().BoolVar(&device, "device", false, "confirm a code in a browser on any machine")
	cmd.Flags().BoolVar(&list, "list", false, "show the stored logins, with their state and expiry")
	asJSON := jsonFlag(cmd)
	flags.register(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case list && (len(args) > 0 || device || len(flags.given()) > 0):
			return usagef("--list shows all logins, and takes no server")
		case list:
			return nil
		case *asJSON:
			return usagef("--json goes with --list")
		}
		return cobra.ExactArgs(1)(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stateDir, err := state.DefaultDir()
		if err != nil {
			return err
		}
		if list {
			return a.listLogins(cmd.Context(), stateDir, *asJSON)
		}
		settings, err := a.loginSettings(cmd.Context(), stateDir, args[0], &flags)
		if err != nil {
			return err
		}
		return a.login(cmd.Context(), login.Attempt{StateDir: stateDir, Settings: settings, Device: device, User: user, Log: a.stderr})
	}
	return cmd
}

func (a *app) loginSettings(ctx context.Context, stateDir, name string, flags *remoteFlags) (_ json.RawMessage, err error) {
	if !isURL(name) {
		return a.settingsByName(ctx, name, flags)
	}
	if flags.URL, err = login.LastRefused(stateDir, name, flags.OAuth.Account); err != nil {
		return nil, err
	}
	return a.settingsByURL(ctx, flags)
}

func (a *app) login(ctx context.Context, attempt login.Attempt) error {
	entry, err := attempt.Run(ctx)
	switch {
	case errors.Is(err, oauth.ErrNotOffered):
		fmt.Fprintf(a.stdout, "%s asks for no login.\n", entry.URL)
		return nil
	case err != nil:
		return err
	}
	fmt.Fprintf(a.stdout, "Logged in to %s.\n", entry.Name())
	if !entry.Renews && !entry.Expiry.IsZero() {
		fmt.Fprintf(a.stderr, "The login ends in %s, as no refresh token came with it. Some providers give one only for the scope\n"+
			"offline_access, or for `auth_params = { access_type = \"offline\", prompt = \"consent\" }` (--oauth-auth-param).\n", roughly(time.Until(entry.Expiry)))
	}
	return nil
}

// A terminalUser is an [oauth.User] on the standard streams.
type terminalUser struct {
	out       io.Writer
	noBrowser bool
}

func (u terminalUser) Visit(address string) {
	lead := "Open this address in a browser:"
	if !u.noBrowser && oauth.OpenBrowser(address) {
		lead = "If no browser opens, go to:"
	}
	fmt.Fprintf(u.out, "%s\n\n  %s\n\nIf the browser ends at a page that it cannot load, paste that page's address here.\n", lead, address)
}

// Confirm opens no browser, since whoever asks for a code has none here.
func (u terminalUser) Confirm(address, code string) {
	fmt.Fprintf(u.out, "On any machine, open:\n\n  %s\n\nand enter or confirm the code %s\n", address, code)
}

// Pasted reads on until the process ends, as a read of stdin cannot be stopped.
func (terminalUser) Pasted() <-chan string {
	lines := make(chan string)
	go func() {
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
	}()
	return lines
}

func (u terminalUser) Tell(problem string) { fmt.Fprintln(u.out, problem) }
