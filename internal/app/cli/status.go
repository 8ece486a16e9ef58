package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/internal/app/control"
)

const watchInterval = time.Second

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [SERVER]",
		Short: "Show all servers, with their clients, processes and memory",
		Long:  "Show each instance of the shared host's servers, and those under `mcpherd run`. SERVER\nmay be an instance's id.",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	watch := cmd.Flags().Bool("watch", false, "keep it up to date until interrupted; with --json, print a line a second")
	variables := cmd.Flags().Bool("env", false, "list the names of the variables that each gets")
	cmd.MarkFlagsMutuallyExclusive("watch", "env")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		place, err := a.place()
		if err != nil {
			return err
		}
		for {
			survey, err := place.Survey(ctx)
			if ctx.Err() != nil {
				return nil
			} else if err != nil {
				return err
			}
			if len(args) > 0 {
				if err := a.narrow(&survey, args[0]); err != nil && !*watch {
					return err
				}
			}
			if *variables {
				if err := a.addVariables(ctx, survey.Servers); err != nil {
					return err
				}
			}
			if err := a.printStatus(survey, *asJSON, *watch); err != nil || !*watch {
				return err
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(watchInterval):
			}
		}
	}
	return cmd
}

// narrow keeps one server's instances. With no shared host, one of the file's is dormant.
func (a *app) narrow(survey *control.Survey, name string) error {
	var others []string
	survey.Servers = slices.DeleteFunc(survey.Servers, func(s control.Instance) bool {
		others = append(others, s.Label)
		return name == "" || name != s.Label && name != s.Name && name != s.ID
	})
	if len(survey.Servers) > 0 {
		return nil
	}
	if path, err := a.configFile(); err == nil && !survey.Running {
		if cfg, _ := host.LoadConfig(path, host.Options{}); cfg != nil {
			server, err := serverCalled(cfg, name)
			if server = server.WithDefaults(); err == nil {
				dormant := host.ServerStatus{Name: server.Name, Label: server.Label, State: host.StateDormant, Scope: server.Scope, PIDs: []int{}}
				survey.Servers = append(survey.Servers, control.Instance{ServerStatus: dormant})
			}
			return err
		}
	}
	return fmt.Errorf("%w: %q; there are %q", host.ErrUnknownServer, name, slices.Compact(others))
}

// addVariables takes a server without an instance as it would be started for us.
func (a *app) addVariables(ctx context.Context, servers []control.Instance) error {
	for i, s := range servers {
		var inspection host.Inspection
		var err error
		if s.ID != "" {
			inspection, err = s.Place.Inspect(ctx, host.Client{Server: s.ID})
		} else {
			inspection, err = a.inspect(ctx, s.Name)
		}
		if err != nil && len(servers) == 1 {
			return err
		} else if err != nil {
			a.report(err)
		}
		servers[i].Variables = inspection.Variables
	}
	return nil
}

func (a *app) inspect(ctx context.Context, server string) (host.Inspection, error) {
	h, err := a.reachHost(ctx, "")
	if err != nil {
		return host.Inspection{}, err
	}
	inspection, err := h.Inspect(ctx, server)
	return inspection, errors.Join(err, h.Close())
}

func (a *app) printStatus(status control.Survey, asJSON, watching bool) error {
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
