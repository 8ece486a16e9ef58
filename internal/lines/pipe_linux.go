package lines

import (
	"io"
	"syscall"
)

// widen gives a pipe room for large messages, which then cross it in a few
// switches between processes instead of dozens. It is done only once such a
// message comes, as the room counts against a quota for all of the user's pipes.
func widen(stream io.Closer) {
	const setPipeSize, size = 1031, 1 << 20 // F_SETPIPE_SZ
	if file, ok := stream.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			// It may be no pipe, or the quota may be spent.
			_ = raw.Control(func(fd uintptr) { _, _, _ = syscall.Syscall(syscall.SYS_FCNTL, fd, setPipeSize, size) })
		}
	}
}
