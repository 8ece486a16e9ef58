package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

func oldPathCalls() map[uint32]pathCall { return nil }
