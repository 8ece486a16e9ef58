//go:build !linux

package pluginrpc

import (
	"io"
	"os"

	"github.com/mcpherd/mcpherd/internal/process/tripwire"
)

func holdsTripwires() bool { return false }

func sendTripwire(*os.File, tripwire.Wire) {}

// readLifeline returns when the host is done or dead.
func readLifeline(*tripwire.Keeper) { _, _ = io.Copy(io.Discard, os.Stdin) }
