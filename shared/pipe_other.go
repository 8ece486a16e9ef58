//go:build !linux

package shared

import "io"

func widen(io.Closer) {}
