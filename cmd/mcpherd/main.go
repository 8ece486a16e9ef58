// Command mcpherd is a host for MCP servers that never leaks a process.
package main

import (
	"os"

	"github.com/mcpherd/mcpherd/internal/app/cli"
	"github.com/mcpherd/mcpherd/internal/app/footprint"
	"github.com/mcpherd/mcpherd/transports/builtin"
)

func main() {
	footprint.TrimWhenCalm()
	builtin.ServeIfPlugin()
	os.Exit(cli.Main(os.Args[1:]))
}
