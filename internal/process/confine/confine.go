// Package confine is what the host and a watchdog that runs a sandbox must agree
// on: how that watchdog is started, and how it reports.
package confine

import (
	"errors"

	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Transport is the name by which such a watchdog is run. A binary that knows no
// sandbox refuses the name, whereas it would overlook the setting.
const Transport = builtin.StdioWatchdog + "+sandbox"

// The variables that the host gives it.
const (
	// ObstacleVariable says why it has no namespaces of its own.
	ObstacleVariable = "MCPHERD_NO_NAMESPACES"
	// ConfigVariable names the configuration file, which the server must not reach.
	ConfigVariable = "MCPHERD_CONFIG"
)

// ErrSpare refuses settings that have both a sandbox and helpers to spare.
var ErrSpare = errors.New("spare does not go with a sandbox, which nothing outlives; remove one of the two")

// A Written is a transport whose settings are those of a configuration file.
type Written interface{ File() string }

// FileOf returns "" for a transport that is not [Written].
func FileOf(transport interface{ Plugin() string }) string {
	if written, ok := transport.(Written); ok {
		return written.File()
	}
	return ""
}

// Requested reports whether a transport's settings ask for a sandbox.
func Requested(transport string, settings rawjson.Value) bool {
	return transport == builtin.StdioWatchdog && settings.Get("sandbox").IsObject()
}
