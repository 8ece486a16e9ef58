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

	"github.com/mcpherd/mcpherd/internal/app/mcpclient"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
)

func (a *app) loginCommand() *cobra.Command {
	var flags remoteFlags
	user := terminalUser{out: a.stderr}
	cmd := &cobra.Command{
		Use:   "login [flags] SERVER|URL",
		Short: "Log in to a remote server",
		Long: `Log in to a remote server with OAuth. Running hosts use the login at once.

If the browser is on another machine, it ends at an address that it cannot load.
Paste that address here.`,
		Example: "  mcpherd login tracker\n  mcpherd login https://mcp.example.com/mcp",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			stateDir, err := state.DefaultDir()
			if err != nil {
				return err
			}
			settings, err := a.loginSettings(stateDir, args[0], &flags)
			if err != nil {
				return err
			}
			return a.login(cmd.Context(), stateDir, settings, user)
		},
	}
	cmd.Flags().BoolVar(&user.noBrowser, "no-browser", false, "only print the address to open")
	flags.register(cmd)
	return cmd
}

// loginSettings describes the server by the flags if there are any, and else by
// the configuration if that knows it.
func (a *app) loginSettings(stateDir, name string, flags *remoteFlags) (json.RawMessage, error) {
	switch given := flags.given(); {
	case !isURL(name) && len(given) > 0:
		return nil, usagef("--%s goes with a URL; a configured server has its own settings", given[0].Name)
	case !isURL(name):
		return a.remoteNamed(name)
	}
	flags.URL = lastRefused(stateDir, name)
	if len(flags.given()) == 0 {
		if settings := a.remoteAt(flags.URL); settings != nil {
			return settings, nil
		}
	}
	transport, err := flags.transport()
	if err != nil {
		return nil, err
	}
	return transport.Settings(os.LookupEnv)
}

// lastRefused restores the query that a message left out of a URL.
func lastRefused(stateDir, address string) string {
	var latest time.Time
	for _, record := range logins.Find(stateDir, address) {
		if record.Challenge != nil && record.Challenge.Time.After(latest) {
			address, latest = record.URL, record.Challenge.Time
		}
	}
	return address
}

func (a *app) login(ctx context.Context, stateDir string, settings json.RawMessage, user oauth.User) error {
	server, err := remote.Parse(settings, a.stderr)
	if err != nil {
		return err
	}
	if !server.UsesOAuth() {
		return fmt.Errorf("%s has an Authorization header or a password in its URL, which turns OAuth off", server)
	}
	client := oauth.New(server, stateDir)
	var probeErr error
	if !client.Challenged() {
		probeErr = mcpclient.Probe(ctx, stateDir, settings)
	}
	switch err := client.Login(ctx, user); {
	case errors.Is(err, oauth.ErrNotOffered) && probeErr != nil:
		return probeErr
	case errors.Is(err, oauth.ErrNotOffered):
		fmt.Fprintf(a.stdout, "%s asks for no login.\n", server)
	case err != nil:
		return err
	default:
		fmt.Fprintf(a.stdout, "Logged in to %s.\n", server)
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
