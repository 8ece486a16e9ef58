//go:build !linux

package nowait

import "io"

type stream struct{ plain io.ReadWriter }

func newStream(plain io.ReadWriter) stream { return stream{plain} }

func (s *stream) read(p []byte) (int, error)  { return s.plain.Read(p) }
func (s *stream) write(p []byte) (int, error) { return s.plain.Write(p) }
