package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout SERVER|URL",
		Short: "Forget the login to a remote server",
		Long:  "Delete a remote server's tokens from this machine. Running hosts stop using them at once.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			stateDir, err := state.DefaultDir()
			if err != nil {
				return err
			}
			addresses, err := a.logoutAddresses(stateDir, args[0])
			if err != nil {
				return err
			}
			server, err := remote.ParseURL(addresses[0])
			if err != nil {
				return err
			}
			outcome := "There was no login to"
			for _, address := range addresses {
				file := logins.For(stateDir, address)
				if record, err := file.Read(); err != nil || record.Login != nil {
					outcome = "Logged out of"
				}
				if err := file.Remove(cmd.Context()); err != nil {
					return err
				}
			}
			fmt.Fprintf(a.stdout, "%s %s.\n", outcome, remote.Redact(server))
			return nil
		},
	}
}

// logoutAddresses returns a server's URL, or a URL and those that it stands for.
func (a *app) logoutAddresses(stateDir, name string) ([]string, error) {
	if !isURL(name) {
		settings, err := a.remoteNamed(name)
		return []string{urlIn(settings)}, err
	}
	addresses := []string{name}
	for _, record := range logins.Find(stateDir, name) {
		addresses = append(addresses, record.URL)
	}
	return addresses, nil
}
