package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/state"
)

const followInterval = 100 * time.Millisecond

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [SERVER]",
		Short: "Print a server's stderr, or the shared host's own log",
		Long: "Print a server's stderr, with its starts, stops and kills; given an instance's id, only\nthat one's. That includes servers under `mcpherd run`. With no SERVER, print the log of\n" +
			"the host that `connect` started.",
		Args: cobra.MaximumNArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing until interrupted")
	lines := cmd.Flags().UintP("lines", "n", 0, "print only the last `number` of lines")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		place, err := a.place()
		if err != nil {
			return err
		}
		path, sieve := place.LogPath(), &logs.Sieve{}
		if len(args) > 0 {
			if path, sieve, err = serverLog(place, args[0]); err != nil {
				return err
			}
		}
		text, log := logs.Follow(path)
		defer log.Close()
		if text = logs.LastLines(sieve.Pass(text), int(*lines)); len(text) == 0 && !*follow {
			fmt.Fprintln(a.stderr, "Nothing has been logged yet.")
		}
		return a.printLog(cmd.Context(), text, func() []byte { return sieve.Pass(log.Next()) }, *follow)
	}
	return cmd
}

func (a *app) printLog(ctx context.Context, text []byte, next func() []byte, follow bool) error {
	for {
		if _, err := io.WriteString(a.stdout, printable.Text(string(text))); err != nil || !follow {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
			text = next()
		}
	}
}

// serverLog finds a log by a server's label or an instance's id, or else by a name.
func serverLog(place control.Place, name string) (string, *logs.Sieve, error) {
	path, sieve := logs.Locate(place.StateDir, name)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, sieve, err
	}
	cfg, _ := host.LoadConfig(place.Config, host.Options{})
	if cfg == nil {
		cfg = &config.Config{}
	}
	label, _ := state.LabelOf(name)
	server, err := serverCalled(cfg, label)
	if errors.Is(err, host.ErrUnknownServer) {
		err = fmt.Errorf("%w: %q; there are logs of %q", host.ErrUnknownServer, name, logs.Names(place.StateDir))
	}
	return state.LogPath(place.StateDir, server.Label), sieve, err
}
