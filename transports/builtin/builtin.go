// Package builtin lets a program serve as its own built-in transport plugins.
package builtin

import (
	"fmt"
	"os"

	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/plugin"
	"github.com/mcpherd/mcpherd/transports/http"
	"github.com/mcpherd/mcpherd/transports/stdiodirect"
	"github.com/mcpherd/mcpherd/transports/stdiowatchdog"
)

// ServeIfPlugin belongs at the top of main, or of TestMain, in a program that
// embeds the host. The host runs each built-in transport by executing the
// program again; in such a process this serves the transport and never returns.
func ServeIfPlugin() {
	if !pluginrpc.IsPlugin() || len(os.Args) < 3 || os.Args[1] != builtin.Argument {
		return
	}
	name := os.Args[2]
	// Without "mcpherd" in its name, a plugin outlives `pkill -9 mcpherd` and clears up.
	proc.SetName(name)
	switch name {
	case builtin.StdioDirect:
		plugin.Serve(stdiodirect.Transport{})
	case builtin.StdioWatchdog:
		plugin.Serve(stdiowatchdog.Transport{})
	case confine.Transport:
		if err := confine.Settle(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		proc.SetName(builtin.StdioWatchdog)
		plugin.Serve(stdiowatchdog.Transport{})
	case builtin.HTTP:
		plugin.Serve(http.Transport{})
	}
	fmt.Fprintf(os.Stderr, "this binary has no built-in transport %q\n", name)
	os.Exit(1)
}
