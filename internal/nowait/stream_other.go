//go:build !linux

package nowait

import "io"

func speedUp(plain io.ReadWriter) io.ReadWriter { return plain }
