package control

import "golang.org/x/sys/unix"

func peerOf(fd int) (uid uint32, pid int, err error) {
	credentials, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, _ = unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID) // It is gone once the peer has hung up.
	return credentials.Uid, max(pid, 0), nil
}
