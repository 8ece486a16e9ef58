package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// oldPathCalls take a path first, where newer calls take a folder.
func oldPathCalls() map[uint32]pathCall {
	return map[uint32]pathCall{unix.SYS_OPEN: {flags: 1}, unix.SYS_MKDIR: {creates: true}, unix.SYS_STAT: {}, unix.SYS_LSTAT: {}, unix.SYS_ACCESS: {}}
}
