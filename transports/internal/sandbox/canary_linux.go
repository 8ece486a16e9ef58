//go:build amd64 || arm64

package sandbox

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A canary is decoys that are made outside a sandbox, and tried from the thread that
// is about to fork into it. That takes so little that it is done at every start.
type canary struct {
	file string
	// folder holds the file, and outside is the watchdog's /proc. Both lead there even
	// from another root, so that only Landlock stands in the way.
	folder, outside int
	// The listeners are those of the addresses.
	listeners []int
	abstract  unix.Sockaddr
	port      unix.Sockaddr
}

func (b *Box) newCanary() (c *canary, err error) {
	c = &canary{folder: -1, outside: -1}
	if c.file, err = b.writeDecoy(); err != nil {
		return nil, err
	}
	if c.folder, err = unix.Open(b.runDir, unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
		c.outside, err = unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		c.abstract, err = c.listen(unix.AF_UNIX, &unix.SockaddrUnix{Name: "@mcpherd-canary-" + rand.Text()})
	}
	if err == nil {
		// Not 127.0.0.1, where the proxy inside could have the same port.
		c.port, err = c.listen(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 254}})
	}
	if err != nil {
		c.close()
	}
	return c, err
}

func (c *canary) listen(family int, address unix.Sockaddr) (unix.Sockaddr, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	c.listeners = append(c.listeners, fd)
	if err := inOrder(func() error { return unix.Bind(fd, address) }, func() error { return unix.Listen(fd, 1) }); err != nil {
		return nil, err
	}
	return unix.Getsockname(fd)
}

func (c *canary) close() {
	for _, fd := range append(c.listeners, c.folder, c.outside) {
		_ = unix.Close(fd)
	}
	_ = os.Remove(c.file)
}

// try fails if the calling thread reaches a decoy that its profile forbids.
func (c *canary) try(s system, p profile) error {
	// Within an allowed folder, it is a mount that hides ours.
	name, landlocked := filepath.Base(c.file), !withinAny(p.files.temp, p.files.hidden)
	switch {
	case landlocked && opens(c.folder, name, unix.O_RDONLY), s.namespaces && opens(c.outside, "version", unix.O_RDONLY):
		return errCanary("read a file")
	case landlocked && opens(c.folder, name, unix.O_WRONLY):
		return errCanary("write to a file")
	case s.namespaces && exists(c.file):
		return errCanary("see a file")
	case connects(unix.AF_UNIX, c.abstract):
		return errCanary("connect to a Unix socket")
	case !p.network.Open && connects(unix.AF_INET, c.port):
		return errCanary("connect to a port")
	}
	return nil
}

func opens(folder int, name string, mode int) bool {
	fd, err := unix.Openat(folder, name, mode|unix.O_CLOEXEC, 0)
	if err == nil {
		_ = unix.Close(fd)
	}
	return err == nil
}

func connects(family int, address unix.Sockaddr) bool {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return unix.Connect(fd, address) == nil
}
