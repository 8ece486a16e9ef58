package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host/config"
)

type sandboxFlags struct {
	config.Sandbox
	on bool
}

func (f *sandboxFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "sandbox", false, "confine the server to a private home, with no network; --allow-… implies it")
	flags.StringArrayVar(&f.Read, "allow-read", nil, "`path` that the server may read (repeatable)")
	flags.StringArrayVar(&f.Write, "allow-write", nil, "`path` that the server may read and change (repeatable)")
	flags.StringSliceVar(&f.Network, "allow-net", nil, "`host` or host:port that the server may reach, or * for all (repeatable)")
	flags.BoolVar(&f.AcceptLandlockOnly, "accept-landlock-only", false, "run a sandbox with gaps where Linux denies namespaces")
}

// policy returns nil if no flag asks for a sandbox.
func (f *sandboxFlags) policy() *config.Sandbox {
	if !f.on && !f.AcceptLandlockOnly && len(f.Read)+len(f.Write)+len(f.Network) == 0 {
		return nil
	}
	for _, paths := range [][]string{f.Read, f.Write} {
		for i, path := range paths {
			// A client starts us with no shell to do this.
			if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
				paths[i] = filepath.Join(home, path[1:])
			}
		}
	}
	return &f.Sandbox
}
