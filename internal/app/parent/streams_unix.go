//go:build unix

package parent

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Streams returns stdin and stdout in a form that takes deadlines, so
// that a client which stops reading cannot hold us up.
func Streams() (io.ReadCloser, io.WriteCloser) {
	return pollable(os.Stdin, unix.Stdin), pollable(os.Stdout, unix.Stdout)
}

// A borrowedStream puts its descriptor's mode back when it is closed, as other
// processes may share that.
type borrowedStream struct {
	*os.File
	fd int
}

func (s borrowedStream) Close() error {
	err := s.File.Close()
	_ = unix.SetNonblock(s.fd, false)
	return err
}

func pollable(f *os.File, fd int) io.ReadWriteCloser {
	info, err := f.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return f
	}
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil || unix.SetNonblock(duplicate, true) != nil {
		return f
	}
	return borrowedStream{File: os.NewFile(uintptr(duplicate), f.Name()), fd: fd}
}
