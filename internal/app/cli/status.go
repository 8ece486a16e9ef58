package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
)

const watchInterval = time.Second

type hostStatus struct {
	Running bool                `json:"running"`
	Host    control.HostInfo    `json:"host,omitzero"`
	Servers []host.ServerStatus `json:"servers"`
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the shared host's servers, with their clients, processes and memory",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	watch := cmd.Flags().Bool("watch", false, "keep it up to date until interrupted; with --json, print a line a second")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		place, err := a.place()
		if err != nil {
			return err
		}
		for {
			reply, err := place.Status(cmd.Context())
			if cmd.Context().Err() != nil {
				return nil
			} else if err != nil && !errors.Is(err, control.ErrNoHost) {
				return err
			}
			status := hostStatus{Running: err == nil, Host: reply.Host, Servers: append([]host.ServerStatus{}, reply.Status...)}
			if err := a.printStatus(status, *asJSON, *watch); err != nil || !*watch {
				return err
			}
			select {
			case <-cmd.Context().Done():
				return nil
			case <-time.After(watchInterval):
			}
		}
	}
	return cmd
}

func (a *app) printStatus(status hostStatus, asJSON, watching bool) error {
	switch {
	case asJSON && watching:
		return writeJSON(a.stdout, status, "")
	case asJSON:
		return printJSON(a, status)
	}
	var page bytes.Buffer
	view := statusView{screen: stdoutScreen(), out: &page, now: time.Now()}
	if watching && view.terminal {
		page.WriteString("\x1b[H\x1b[2J")
	}
	view.render(status)
	if watching && !view.terminal {
		fmt.Fprintln(&page)
	}
	_, err := io.Copy(a.stdout, &page)
	return err
}
