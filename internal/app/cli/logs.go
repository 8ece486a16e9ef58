package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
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
		Long:  "Print a server's stderr, with its starts, stops and kills. That includes servers\nunder `mcpherd run`. With no SERVER, print the log of the host that `connect` started.",
		Args:  cobra.MaximumNArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing until interrupted")
	lines := cmd.Flags().UintP("lines", "n", 0, "print only the last `number` of lines")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		place, err := a.place()
		if err != nil {
			return err
		}
		path := place.LogPath()
		if len(args) > 0 {
			if path, err = serverLog(place, args[0]); err != nil {
				return err
			}
		}
		text, log := logs.Follow(path)
		defer log.Close()
		text = logs.LastLines(text, int(*lines))
		if len(text) == 0 && !*follow {
			fmt.Fprintln(a.stderr, "Nothing has been logged yet.")
		}
		return a.printLog(cmd.Context(), text, log, *follow)
	}
	return cmd
}

func (a *app) printLog(ctx context.Context, text []byte, log *logs.Follower, follow bool) error {
	for {
		if _, err := io.WriteString(a.stdout, printable.Text(string(text))); err != nil || !follow {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
			text = log.Next()
		}
	}
}

// serverLog finds a log by a server's label, or else by its name.
func serverLog(place control.Place, name string) (string, error) {
	path := state.LogPath(place.StateDir, name)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	var labels []string
	if cfg, _ := host.LoadConfig(place.Config, host.Options{}); cfg != nil {
		for _, server := range cfg.Servers {
			if server.Label == name || server.Name == name {
				labels = append(labels, server.Label)
			}
		}
	}
	switch len(labels) {
	case 0:
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.log"))
		for i, log := range files {
			files[i] = strings.TrimSuffix(filepath.Base(log), ".log")
		}
		return "", fmt.Errorf("%w: %q; there are logs of %q", host.ErrUnknownServer, name, files)
	case 1:
		return state.LogPath(place.StateDir, labels[0]), nil
	}
	return "", usagef("several servers are named %q; give one of the labels %q", name, labels)
}
