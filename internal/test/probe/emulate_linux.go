package main

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// emulate runs a command under a seccomp filter, which binds only it and its children.
func emulate(args []string) int {
	flags := flag.NewFlagSet("emulate", flag.ExitOnError)
	abi := flags.Int("abi", -1, "the version of Landlock to report; 0 for none")
	noUser := flags.Bool("no-user-namespaces", false, "deny them, as a sysctl can")
	noMount := flags.Bool("no-mount", false, "deny mounts, as Ubuntu's AppArmor does")
	hollow := flags.Bool("hollow", false, "have Landlock report success and enforce nothing")
	_ = flags.Parse(args)

	const numberAt, argumentsAt = 0, 16
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	var program []unix.SockFilter
	// on gives a verdict for a call, if its argument has one of the bits, or with none always.
	on := func(call, argument, bits, verdict uint32) {
		test := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: bits}
		if bits != 0 {
			test.Jf = 1
		}
		program = append(program, load(numberAt), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 3},
			load(argumentsAt+8*argument), test, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: verdict})
	}
	if *abi == 0 {
		on(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))
	} else if *abi > 0 {
		on(unix.SYS_LANDLOCK_CREATE_RULESET, 2, unix.LANDLOCK_CREATE_RULESET_VERSION, unix.SECCOMP_RET_USER_NOTIF)
	}
	if *noUser {
		on(unix.SYS_CLONE, 0, unix.CLONE_NEWUSER, unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM))
		on(unix.SYS_CLONE3, 0, 0, unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))
	}
	if *noMount {
		on(unix.SYS_MOUNT, 0, 0, unix.SECCOMP_RET_ERRNO|uint32(unix.EACCES))
	}
	if *hollow {
		on(unix.SYS_LANDLOCK_RESTRICT_SELF, 0, 0, unix.SECCOMP_RET_ERRNO)
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})

	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		log.Fatal(err)
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		log.Fatal(errno)
	}
	go answer(listener, uint64(*abi))
	cmd := exec.Command(flags.Arg(0), flags.Args()[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Fatal(err)
	}
	return cmd.ProcessState.ExitCode()
}

// answer has every call that the filter passes to us return the value.
func answer(listener uintptr, value uint64) {
	for {
		var notification [10]uint64 // Its id comes first.
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&notification))); errno == 0 {
			response := [3]uint64{notification[0], value}
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
		}
	}
}
