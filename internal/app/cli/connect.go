package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/footprint"
	"github.com/mcpherd/mcpherd/internal/app/parent"
	"github.com/mcpherd/mcpherd/internal/app/relay"
)

func (a *app) connectCommand() *cobra.Command {
	var workspace, profile string
	cmd := &cobra.Command{
		Use:   "connect [SERVER]",
		Short: "Join a client on stdio to the shared host, starting that if need be",
		Long: `Join the client on stdin and stdout to the host that all your clients share. With
a SERVER it sees that one under its own name; without, all of them as one.

Servers get this client's directory and environment. If the host stops, dies or
is upgraded, the session goes on with the next, and so do calls that had not run.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			client := localClient(firstOf(args))
			if client.Profile = profile; profile == "" && cmd.Flags().Changed("profile") {
				return usagef("--profile is empty; leave it out to have every tool")
			}
			if workspace != "" {
				if client.Dir, err = filepath.Abs(workspace); err != nil || !isDir(client.Dir) {
					return usagef("--workspace %s is not a folder", workspace)
				}
			}
			return a.connect(cmd.Context(), client)
		},
	}
	cmd.Flags().StringVar(&workspace, "workspace", "", "the client's `folder` (default the working directory)")
	cmd.Flags().StringVar(&profile, "profile", "", "hold the client to the tools of the profile of this `name`, such as read-only")
	return cmd
}

func (a *app) connect(ctx context.Context, client host.Client) error {
	place, err := a.place()
	if err != nil {
		return err
	}
	if control.WouldDieWithClient() {
		if _, err := place.Ask(ctx, control.Request{Op: control.Ping}); errors.Is(err, control.ErrNoHost) {
			return a.serveConfigured(ctx, client)
		}
	}
	footprint.SingleThread()
	ctx, stop := parent.UntilGone(ctx)
	defer stop()
	warn := func(text string) { fmt.Fprintf(a.textLog(hclog.Warn), "mcpherd: %s\n", text) }
	stdin, stdout := parent.Streams()
	return (&relay.Relay{Hosts: place, Request: control.ConnectRequest(client), Warn: warn}).Run(ctx, stdin, stdout)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
