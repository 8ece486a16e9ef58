//go:build !linux

package lines

import "io"

func widen(io.Closer) {}
