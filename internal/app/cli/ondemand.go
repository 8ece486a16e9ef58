package cli

import (
	"cmp"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/app/daemon"
	"github.com/mcpherd/mcpherd/internal/base/duration"
	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const (
	// lingerVariable sets how long a host on demand outlasts its last client.
	lingerVariable = "MCPHERD_HOST_LINGER"
	defaultLinger  = "1m"
)

// detachCommand is the first of two steps by which connect starts the shared host.
func (a *app) detachCommand() *cobra.Command {
	return &cobra.Command{Use: control.DetachCommand, Hidden: true, RunE: func(*cobra.Command, []string) error {
		place, err := a.place()
		if err != nil {
			return err
		}
		return place.Detach(a.stdout)
	}}
}

// hostCommand is the second step: the host itself, which ends when it goes unused.
func (a *app) hostCommand() *cobra.Command {
	return &cobra.Command{Use: control.HostCommand, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		place, err := a.place()
		if err != nil {
			return err
		}
		log := logs.Open(place.LogPath(), nil)
		var ready atomic.Bool
		a.stderr = logs.NewQueue(func(raw []byte) {
			text := printable.Text(string(raw))
			fmt.Fprint(log, text)
			if !ready.Load() {
				fmt.Fprint(a.stdout, text)
			}
		})
		linger, err := duration.Parse(cmp.Or(os.Getenv(lingerVariable), defaultLinger))
		if err != nil {
			return fmt.Errorf("%s: %w", lingerVariable, err)
		}
		return a.serveShared(cmd.Context(), daemon.Options{
			Drain: daemon.DefaultDrain, Linger: max(linger, time.Second),
			Ready: func() {
				ready.Store(true)
				fmt.Fprint(a.stdout, control.Ready)
			},
		})
	}}
}
