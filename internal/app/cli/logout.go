package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/login"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/remote"
)

func (a *app) logoutCommand() *cobra.Command {
	var flags remoteFlags
	cmd := &cobra.Command{
		Use:   "logout [flags] SERVER|URL",
		Short: "End the login to a remote server",
		Long: `Delete a remote server's tokens from this machine, and ask its authorization server
to revoke them. Running hosts stop using them at once.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			stateDir, err := state.DefaultDir()
			if err != nil {
				return err
			}
			settings, err := a.logoutSettings(cmd.Context(), stateDir, args[0], &flags)
			if err != nil {
				return err
			}
			outcome, err := login.Out(cmd.Context(), stateDir, settings, flags.URL)
			switch {
			case err != nil:
				return err
			case outcome.HadLogin:
				fmt.Fprintf(a.stdout, "Logged out of %s.\n", outcome.Server)
			default:
				fmt.Fprintf(a.stdout, "There was no login to %s.\n", outcome.Server)
			}
			if outcome.NotRevoked != nil {
				fmt.Fprintf(a.stderr, "The tokens are deleted here, but not revoked: %v\n", outcome.NotRevoked)
			}
			return nil
		},
	}
	flags.register(cmd)
	return cmd
}

func (a *app) logoutSettings(ctx context.Context, stateDir, name string, flags *remoteFlags) (_ json.RawMessage, err error) {
	if !isURL(name) {
		return a.settingsByName(ctx, name, flags)
	}
	if _, err := remote.ParseURL(name); err != nil {
		return nil, err
	}
	if flags.URL, err = login.Unmask(stateDir, name, flags.OAuth.Account); err != nil {
		return nil, err
	}
	return a.settingsByURL(ctx, flags)
}
