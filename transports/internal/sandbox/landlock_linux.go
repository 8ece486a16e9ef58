//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A landlockABI is a version of Landlock; 0 if there is none. Its three system calls
// are made here, as go-landlock would bring cgo into every program that embeds us.
type landlockABI int

// The versions that brought what a sandbox uses.
const (
	abiRefer       landlockABI = 2
	abiTruncate    landlockABI = 3
	abiIoctl       landlockABI = 5
	abiScopes      landlockABI = 6
	abiUnixSockets landlockABI = 9
)

const (
	accessRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// accessWrite is all but for making devices, and using sockets that were made outside.
	accessWrite = (unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX - 1) &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// accessOfFiles is what applies to anything but a folder.
	accessOfFiles = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
)

func currentABI() landlockABI {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return landlockABI(version)
}

// handled is all that this version can deny.
func (abi landlockABI) handled() unix.LandlockRulesetAttr {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	if abi >= abiTruncate {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= abiIoctl {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if abi >= abiUnixSockets {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	return attr
}

// restrict confines this thread, and all that it starts, to the layout.
func (s system) restrict(l layout, scratch []string) error {
	rules := map[string]uint64{"/proc": accessRead}
	for _, path := range append([]string{l.handouts}, l.read...) {
		rules[path] = accessRead
	}
	for _, path := range slices.Concat(l.write, scratch, strings.Fields(devices), []string{l.home}) {
		rules[path] = accessWrite
	}
	if s.namespaces {
		// These are the sandbox's own. A browser writes to /proc to confine its tabs.
		rules["/"], rules["/proc"], rules["/dev/pts"] = unix.LANDLOCK_ACCESS_FS_READ_DIR, accessWrite, accessWrite
	}

	attr := s.abi.handled()
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset)) //nolint:errcheck // Nothing was written.
	for path, access := range rules {
		if err := allow(ruleset, path, access, attr.Handled_access_fs); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allow(ruleset uintptr, path string, access, handled uint64) error {
	fd, err := openExactly(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
	case unix.S_IFSOCK: // Only one that is listed by its own name may be used.
		access = access&accessOfFiles | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	default:
		access &= accessOfFiles
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & handled, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
