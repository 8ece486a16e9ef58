package nowait

import (
	"io"
	"sync"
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
	plain   io.ReadWriter
	in, out direction
}

// A direction is the reads of a stream, or its writes.
type direction struct {
	// lend calls attempt with the descriptor, and again whenever that is ready,
	// until it returns true.
	lend    func(attempt func(fd uintptr) bool) error
	attempt func(fd uintptr) bool

	mu sync.Mutex
	// usable is false once the kernel has refused to promise, as older ones do for pipes.
	usable bool
	streak int
	// These are the attempt's argument and result. A closure would be allocated for each call.
	buf   []byte
	moved int
	err   error
}

func speedUp(plain io.ReadWriter) io.ReadWriter {
	file, ok := plain.(syscall.Conn)
	if !ok {
		return plain
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return plain
	}
	s := &stream{plain: plain}
	s.in = direction{lend: raw.Read, attempt: s.in.attemptRead, usable: true}
	s.out = direction{lend: raw.Write, attempt: s.out.attemptWrite, usable: true}
	return s
}

// Read leaves the end of the stream, and a deadline that has passed, for the plain
// call to find again.
func (s *stream) Read(p []byte) (int, error) {
	s.in.mu.Lock()
	defer s.in.mu.Unlock()
	if n, err := s.in.move(p); n > 0 || err != nil {
		return n, err
	}
	return s.plain.Read(p)
}

// Write leaves whatever does not fit at once to the plain call.
func (s *stream) Write(p []byte) (int, error) {
	s.out.mu.Lock()
	defer s.out.mu.Unlock()
	n, err := s.out.move(p)
	if n == len(p) || err != nil {
		return n, err
	}
	rest, err := s.plain.Write(p[n:])
	return n + rest, err
}

func (d *direction) move(p []byte) (int, error) {
	if !d.usable || len(p) == 0 || len(p) > largest {
		return 0, nil
	}
	d.buf, d.moved, d.err = p, 0, nil
	_ = d.lend(d.attempt)
	d.buf = nil
	return d.moved, d.err
}

func (d *direction) attemptRead(fd uintptr) (done bool) {
	d.streak++
	if d.streak%maxStreak == 0 || d.call(unix.SYS_PREADV2, fd) {
		return true
	}
	d.streak = 0
	return false
}

func (d *direction) attemptWrite(fd uintptr) (done bool) {
	d.call(unix.SYS_PWRITEV2, fd)
	return true
}

// call reports false if it would have to wait. It asks with RWF_NOWAIT, as
// O_NONBLOCK is shared with other processes, any of which could clear it.
func (d *direction) call(number, fd uintptr) bool {
	const currentOffset = ^uintptr(0)
	vector := unix.Iovec{Base: &d.buf[0]}
	vector.SetLen(len(d.buf))
	n, _, errno := syscall.RawSyscall6(number, fd, uintptr(unsafe.Pointer(&vector)), 1, currentOffset, currentOffset, unix.RWF_NOWAIT)
	switch errno {
	case 0:
		d.moved = int(n)
	case unix.EAGAIN:
		return false
	case unix.ECONNRESET, unix.ETIMEDOUT, unix.EHOSTUNREACH, unix.ENETUNREACH:
		d.err = errno // A socket tells these only once.
	default:
		d.usable = false
	}
	return true
}
