package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/base/version"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

type versionInfo struct {
	Version        string   `json:"version"`
	Platform       string   `json:"platform"`
	PluginProtocol int      `json:"plugin_protocol"`
	Revisions      []string `json:"mcp_revisions"`
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		info := versionInfo{version.String(), runtime.GOOS + "/" + runtime.GOARCH, pluginrpc.ProtocolVersion, mcp.Revisions()}
		if *asJSON {
			return printJSON(a, info)
		}
		_, err := fmt.Fprintf(a.stdout, "mcpherd %s %s\nplugin protocol %d\nMCP %s\n",
			info.Version, info.Platform, info.PluginProtocol, strings.Join(info.Revisions, ", "))
		return err
	}
	return cmd
}
