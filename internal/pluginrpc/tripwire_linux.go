package pluginrpc

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/tripwire"
)

// holdsTripwires is false behind a wrapper that relays the lifeline through a pipe.
func holdsTripwires() bool {
	_, err := unix.Getsockname(unix.Stdin)
	return err == nil
}

// sendTripwire never waits: the socket holds a wire on a frozen plugin's behalf.
// A wire that cannot be sent is the host's alone, which is better than none.
func sendTripwire(lifeline *os.File, wire tripwire.Wire) {
	_ = withDescriptor(lifeline, func(fd int) error {
		return unix.Sendmsg(fd, []byte{0}, unix.UnixRights(wire[:]...), nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	})
}

// readLifeline returns when the host is done or dead.
func readLifeline(keeper *tripwire.Keeper) {
	data, control := make([]byte, 1), make([]byte, unix.CmsgSpace(2*4))
	for {
		n, controlSize, _, _, err := unix.Recvmsg(unix.Stdin, data, control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || n == 0 {
			break
		}
		if pair, ok := descriptorPair(control[:controlSize]); ok {
			keeper.Keep(pair)
		}
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // It may be no socket.
}
