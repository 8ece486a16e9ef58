//go:build amd64 || arm64

package sandbox

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Where a filter finds the parts of a call. An argument's low half comes first.
const (
	numberAt    = 0
	archAt      = 4
	argumentsAt = 16
)

// filterCalls shuts what neither namespaces nor Landlock do: the session's keyring,
// sockets to a hypervisor or a radio, and the ways around a filter.
func (s system) filterCalls(p profile) error {
	const (
		x32        = 1 << 30
		socketType = 0xf
	)
	var families []uint32
	if s.namespaces || p.network.Open {
		families = append(families, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}
	pairs := filter{}
	if s.allowsUnixSockets(p) {
		families = append(families, unix.AF_UNIX)
	} else {
		// One of a pair of datagram sockets can still send to any path.
		pairs = when([]uint32{unix.SYS_SOCKETPAIR}, load(argumentsAt+8), filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: socketType}},
			when([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, verdict(unix.SECCOMP_RET_ALLOW)), failWith(unix.EACCES))
	}
	absent := []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY}
	if !s.namespaces {
		// System V's objects, which other processes of the user share.
		absent = append(absent, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL)
	}
	_, err := install(0,
		load(archAt), filter{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: nativeArch, Jt: 1}}, failWith(unix.ENOSYS),
		load(numberAt), filter{{Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: x32, Jf: 1}}, failWith(unix.ENOSYS),
		when(absent, failWith(unix.ENOSYS)),
		when([]uint32{unix.SYS_SOCKET}, load(argumentsAt), when(families, verdict(unix.SECCOMP_RET_ALLOW)), failWith(unix.EACCES)),
		pairs, verdict(unix.SECCOMP_RET_ALLOW))
	return err
}

func failWith(errno unix.Errno) filter { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// install applies a program to this thread. Older kernels would slow the server's
// every branch for it, unless told not to.
func install(flags uintptr, pieces ...filter) (fd int, err error) {
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(program(pieces...))))
	if errno != 0 {
		return -1, errno
	}
	return int(result), nil
}
