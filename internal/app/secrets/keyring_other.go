//go:build !linux

package secrets

import "context"

// findKeyring has nothing to do: macOS and Windows always have one.
func findKeyring(context.Context) error { return nil }
