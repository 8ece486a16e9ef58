//go:build unix

package pluginrpc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// canPassPipes says that the lifeline is a socket, which can carry descriptors.
const canPassPipes = true

func newLifeline() (host, plugin *os.File, err error) {
	// No fork may come between making the pair and marking it close-on-exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("creating a lifeline: %w", err)
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "lifeline"), os.NewFile(uintptr(fds[1]), "lifeline"), nil
}

// withDescriptor lends f's descriptor. File.Fd would make it blocking.
func withDescriptor(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	if err := raw.Control(func(fd uintptr) { useErr = use(int(fd)) }); err != nil {
		return err
	}
	return useErr
}

func sendPipes(stdin, stdout *os.File) error {
	return withDescriptor(stdin, func(in int) error {
		return withDescriptor(stdout, func(out int) error {
			return unix.Sendmsg(unix.Stdin, []byte{0}, unix.UnixRights(in, out), nil, 0)
		})
	})
}

// receivePipes takes the pipes that the plugin says it has sent.
func receivePipes(lifeline *os.File) (stdin, stdout *os.File, err error) {
	// A plugin that inherited a server's stdin would keep its end from it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	control, size := make([]byte, unix.CmsgSpace(2*4)), 0
	err = withDescriptor(lifeline, func(fd int) (err error) {
		_, size, _, _, err = unix.Recvmsg(fd, make([]byte, 1), control, unix.MSG_DONTWAIT)
		return err
	})
	fds, ok := descriptorPair(control[:size])
	if !ok {
		return nil, nil, errors.Join(errors.New("the server's pipes did not arrive from the plugin"), err)
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true)
	}
	return os.NewFile(uintptr(fds[0]), "the server's stdin"), os.NewFile(uintptr(fds[1]), "the server's stdout"), nil
}

// descriptorPair takes the two descriptors of a control message, or closes
// whatever else came.
func descriptorPair(control []byte) (pair [2]int, ok bool) {
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control); len(messages) > 0 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) == len(pair) {
		return [2]int(fds), true
	}
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
	return pair, false
}

// A serverOutput is a server's stdout, which can be told that the server has
// ended. It then yields what is already in the pipe, and no more: a child that
// still holds the other end must not keep calls waiting.
type serverOutput struct {
	*os.File
	drained int
}

func (o *serverOutput) end() { _ = o.SetReadDeadline(time.Now()) }

func (o *serverOutput) Read(p []byte) (int, error) {
	const largestPipe = 1 << 20
	n, err := o.File.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	err = withDescriptor(o.File, func(fd int) (err error) {
		n, err = unix.Read(fd, p)
		return err
	})
	if err != nil || n == 0 || o.drained >= largestPipe {
		return 0, io.EOF
	}
	o.drained += n
	return n, nil
}

// socketBase returns a folder whose sockets' paths will fit in 104 bytes.
func socketBase() string {
	const longest = 60
	if info, err := os.Stat(os.TempDir()); err == nil && info.IsDir() && len(os.TempDir()) <= longest {
		return os.TempDir()
	}
	return "/tmp"
}
