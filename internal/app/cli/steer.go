package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/control"
)

func (a *app) askHost(cmd *cobra.Command, op control.Op, server string) (control.Reply, error) {
	place, err := a.place()
	if err != nil {
		return control.Reply{}, err
	}
	reply, err := place.HostOf(cmd.Context(), server).Ask(cmd.Context(), control.Request{Op: op, Server: server})
	if errors.Is(err, control.ErrNoHost) {
		err = fmt.Errorf("%w for %s; `mcpherd connect` starts one when a client needs it", control.ErrNoHost, place.Config)
	}
	return reply, err
}

func (a *app) reloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Have the shared host read its configuration again",
		Long: `Have the shared host read its configuration again, as it does by itself when the
file changes. Only changed servers are stopped, and a bad file changes nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reply, err := a.askHost(cmd, control.Reload, "")
			if reply.Error != "" {
				return fmt.Errorf("nothing was changed:\n%w", err)
			} else if err != nil {
				return err
			}
			fmt.Fprint(a.stderr, reply.Notes)
			fmt.Fprintf(a.stdout, "Reloaded %s.\n", reply.Host.Config)
			return nil
		},
	}
}

func (a *app) restartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restart SERVER",
		Short: "Restart a server of the shared host, or any instance by its id",
		Long:  "Restart every running instance of a server, and try a parked one again at once.\nCalls in flight get 5 s to finish.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := a.askHost(cmd, control.Restart, args[0])
			if err == nil {
				fmt.Fprintf(a.stdout, "Restarted %s.\n", args[0])
			}
			return err
		},
	}
}

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop [SERVER]",
		Short: "Stop a server, any instance by its id, or the shared host and all its servers",
		Long:  "Stop a server, or the whole shared host, and wait until it is gone. Clients stay\nconnected, and their next call starts it again, from the newer binary if an\nupgrade is pending.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] == "" {
				return usagef("the server's name is empty; leave it out to stop the whole host")
			}
			err := a.stop(cmd, firstOf(args))
			switch {
			case errors.Is(err, control.ErrNoHost):
				fmt.Fprintln(a.stdout, "No shared host is running.")
			case err != nil:
				return err
			default:
				fmt.Fprintf(a.stdout, "Stopped %s.\n", cmp.Or(firstOf(args), "the shared host"))
			}
			return nil
		},
	}
}

func (a *app) stop(cmd *cobra.Command, server string) error {
	if server != "" {
		_, err := a.askHost(cmd, control.Stop, server)
		return err
	}
	place, err := a.place()
	if err != nil {
		return err
	}
	return place.StopHost(cmd.Context(), func(news string) { fmt.Fprintln(a.stderr, news) })
}
