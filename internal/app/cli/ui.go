package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/app/page"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
)

func (a *app) uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a page with the servers, their memory, their calls and their logs",
		Long: `Serve one read-only page on loopback until interrupted, and open it in the browser.
Its address has a new token each time. No host need be running.`,
		Args: cobra.NoArgs,
	}
	port := cmd.Flags().Uint16("port", 0, "listen at this `port` (default a free one)")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the address")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		place, err := a.place()
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			return fmt.Errorf("the page cannot be served: %w", err)
		}
		options := page.Options{Address: listener.Addr().String(), Token: rand.Text(), StateDir: place.StateDir, Survey: place.Survey}
		server := &http.Server{Handler: page.Handler(options), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
		defer context.AfterFunc(cmd.Context(), func() { _ = server.Close() })()

		address := "http://" + options.Address + "/" + options.Token + "/"
		fmt.Fprintln(a.stdout, address)
		fmt.Fprintln(a.stderr, "The page is at this address until you press Ctrl-C.")
		if !*noBrowser {
			oauth.OpenBrowser(address)
		}
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
	return cmd
}
