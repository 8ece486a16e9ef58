//go:build unix

package stdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// holdUnwatched keeps f's pipe open until this process exits, by a descriptor that
// the runtime's poller does not know. With f itself, each message would wake us.
func holdUnwatched(f *os.File) {
	raw, err := f.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { _, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err == nil {
		closeAll(f)
	}
}
