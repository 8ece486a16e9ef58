package cli

import (
	"context"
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
	"github.com/mcpherd/mcpherd/shared"
)

// resultMargin is room for what the host adds to a server's largest message.
const resultMargin = 1 << 20

func (a *app) connectCommand() *cobra.Command {
	var workspace string
	cmd := &cobra.Command{
		Use:   "connect [SERVER]",
		Short: "Join a client on stdio to the shared host, starting that if need be",
		Long: `Join the client on stdin and stdout to the host that all your clients share. With
a SERVER it sees that one under its own name; without, all of them as one.

Servers get this client's directory and environment. If the host dies or is
upgraded, calls in flight fail, another host is started, and the session goes on.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			client := localClient(firstOf(args))
			if workspace != "" {
				if client.Dir, err = filepath.Abs(workspace); err != nil || !isDir(client.Dir) {
					return usagef("--workspace %s is not a folder", workspace)
				}
			}
			return a.connect(cmd.Context(), client)
		},
	}
	cmd.Flags().StringVar(&workspace, "workspace", "", "the client's `folder` (default the working directory)")
	return cmd
}

func (a *app) connect(ctx context.Context, client host.Client) error {
	place, err := a.place()
	if err != nil {
		return err
	}
	footprint.SingleThread()
	ctx, stop := parent.UntilGone(ctx)
	defer stop()
	request, limit := control.ConnectRequest(client), 0
	dial := func(ctx context.Context) (shared.Conn, error) {
		socket, reply, err := place.Open(ctx, request)
		if err != nil {
			return nil, err
		}
		if reply.Host.ConfigError != "" {
			fmt.Fprintf(a.stderr, "mcpherd: the shared host has refused the latest %s:\n%s\n", place.Config, reply.Host.ConfigError)
		}
		request.Resumed, limit = true, reply.MaxMessageSize
		// The combined list may be larger than any one server's message.
		return shared.NewStreamConn(socket, socket, 4*limit+resultMargin), nil
	}
	first, err := dial(ctx)
	if err != nil && ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	stdin, stdout := parent.Streams()
	conn := shared.NewStreamConn(stdin, stdout, limit)
	defer conn.Close()
	return (&relay.Relay{Client: conn, Dial: dial, Logger: a.logger(hclog.Info)}).Run(ctx, first)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
