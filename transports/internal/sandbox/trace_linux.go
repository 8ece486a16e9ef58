//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A pathCall says how a system call takes a path.
type pathCall struct {
	// path and flags are the places of those arguments. flags is 0 if it has none.
	path, flags int
	creates     bool
}

// A notification is the kernel's seccomp_notif, and a response its seccomp_notif_resp.
type (
	notification struct {
		id        uint64
		pid, _    uint32
		number, _ uint32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id, _    uint64
		_, flags uint32
	}
)

// traceThread has the kernel tell us of each path that the thread's children use.
// It only explains: mounts and Landlock still decide.
func (b *Box) traceThread(files layout) {
	calls := map[uint32]pathCall{
		unix.SYS_OPENAT: {path: 1, flags: 2}, unix.SYS_MKDIRAT: {path: 1, creates: true},
		unix.SYS_NEWFSTATAT: {path: 1}, unix.SYS_STATX: {path: 1}, unix.SYS_FACCESSAT: {path: 1}, unix.SYS_FACCESSAT2: {path: 1},
	}
	maps.Copy(calls, oldPathCalls())
	listener, err := install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, load(numberAt),
		when(slices.Collect(maps.Keys(calls)), verdict(unix.SECCOMP_RET_USER_NOTIF)), verdict(unix.SECCOMP_RET_ALLOW))
	if err != nil {
		// A container's manager may be listening already, and the kernel allows one.
		b.journal.remark("the sandbox cannot name the paths that it refuses: " + err.Error())
		return
	}
	go func() {
		defer unix.Close(listener)
		for {
			var n notification
			if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); err != nil {
				// The caller was interrupted, or else the last of them has ended.
				ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
				if _, err := unix.Poll(ready, -1); err != nil && !errors.Is(err, unix.EINTR) || ready[0].Revents&unix.POLLHUP != 0 {
					return
				}
				continue
			}
			if denial := files.explain(n.access(calls[n.number])); denial != "" {
				b.journal.deny(denial)
			}
			_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}))
		}
	}()
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

// access returns the call's absolute path, or "" if that cannot be read.
func (n notification) access(call pathCall) (path string, writes bool) {
	text := make([]byte, unix.PathMax)
	local, remote := unix.Iovec{Base: &text[0], Len: uint64(len(text))}, unix.RemoteIovec{Base: uintptr(n.args[call.path]), Len: len(text)}
	_, _ = unix.ProcessVMReadv(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0) // It stops where the memory does.
	if path = unix.ByteSliceToString(text); path == "" {
		return "", false
	}
	if !filepath.IsAbs(path) {
		base := fmt.Sprintf("/proc/%d/cwd", n.pid)
		if folder := int32(n.args[0]); call.path > 0 && folder != unix.AT_FDCWD {
			base = fmt.Sprintf("/proc/%d/fd/%d", n.pid, folder)
		}
		dir, err := os.Readlink(base)
		if err != nil {
			return "", false
		}
		path = filepath.Join(dir, path)
	}
	if call.creates && exists(path) {
		return "", false // Programs make each folder on their way, to be sure of it.
	}
	return filepath.Clean(path), call.creates || call.flags > 0 && n.args[call.flags]&(unix.O_WRONLY|unix.O_RDWR|unix.O_CREAT) != 0
}

// explain returns "" unless the access fails for the sandbox's sake alone.
func (l layout) explain(path string, writes bool) string {
	if !filepath.IsAbs(path) || withinAny(path, []string{"/proc", "/dev", "/sys"}) {
		return ""
	}
	t, err := follow(path)
	// A new file takes its folder, the nearest that exists.
	if path = t.real; err != nil && (!writes || path == "/tmp") || withinAny(path, []string{l.home, l.temp, l.handouts}) {
		return ""
	}
	visible := slices.Concat(l.read, l.write, []string{l.home, l.dir})
	switch {
	case withinAny(path, l.hidden), writes && withinAny(path, l.guarded):
		return fmt.Sprintf("the sandbox refused %s, which it always protects", path)
	case writes && !withinAny(path, l.write):
		return fmt.Sprintf("the sandbox refused a write to %s; to allow it, add write = [%[1]q]", path)
	case withinAny(path, l.read), withinAny(path, l.write), slices.ContainsFunc(visible, func(below string) bool { return within(below, path) }):
		return ""
	}
	return fmt.Sprintf("the sandbox refused a read of %s; to allow it, add read = [%[1]q]", path)
}
