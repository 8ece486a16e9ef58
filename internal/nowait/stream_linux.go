package nowait

import (
	"io"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// largest is the most that is copied with the scheduler unaware.
	largest = 64 << 10
	// maxStreak bounds the reads in a row that find data waiting. Only the monitor
	// takes the processor from a goroutine whose sender never pauses.
	maxStreak = 64
)

type stream struct {
	plain io.ReadWriter
	raw   syscall.RawConn // nil if plain has no descriptor
	// refused says that the kernel makes no promise for this kind of file.
	refused atomic.Bool
	streak  atomic.Int32
}

func newStream(plain io.ReadWriter) stream {
	var raw syscall.RawConn
	if file, ok := plain.(syscall.Conn); ok {
		raw, _ = file.SyscallConn()
	}
	return stream{plain: plain, raw: raw}
}

func (s *stream) suits(p []byte) bool {
	return s.raw != nil && len(p) > 0 && len(p) <= largest && !s.refused.Load()
}

// read leaves the end of the stream, and errors, for the plain call to find again
// and to word.
func (s *stream) read(p []byte) (int, error) {
	if !s.suits(p) || s.streak.Add(1)%maxStreak == 0 {
		return s.plain.Read(p)
	}
	var n int
	_ = s.raw.Read(func(fd uintptr) (done bool) {
		n, done = s.try(unix.SYS_PREADV2, fd, p)
		if !done {
			s.streak.Store(0)
		}
		return done
	})
	if n == 0 {
		return s.plain.Read(p)
	}
	return n, nil
}

// write leaves whatever does not fit at once to the plain call.
func (s *stream) write(p []byte) (int, error) {
	if !s.suits(p) {
		return s.plain.Write(p)
	}
	var n int
	_ = s.raw.Write(func(fd uintptr) bool {
		n, _ = s.try(unix.SYS_PWRITEV2, fd, p)
		return true
	})
	if n == len(p) {
		return n, nil
	}
	rest, err := s.plain.Write(p[n:])
	return n + rest, err
}

// try reports false if the call would have to wait. It asks with RWF_NOWAIT, as
// O_NONBLOCK is shared with other processes, any of which could clear it.
func (s *stream) try(call, fd uintptr, p []byte) (n int, done bool) {
	const currentOffset = ^uintptr(0)
	vector := unix.Iovec{Base: &p[0]}
	vector.SetLen(len(p))
	count, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&vector)), 1, currentOffset, currentOffset, unix.RWF_NOWAIT)
	if errno == 0 {
		return int(count), true
	}
	if errno != unix.EAGAIN {
		s.refused.Store(true)
	}
	return 0, errno != unix.EAGAIN
}
