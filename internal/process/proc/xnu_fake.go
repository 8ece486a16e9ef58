//go:build linux && fakexnu

package proc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// This is XNU as its sources describe it, played by /proc, so that the code for
// macOS can be tested on Linux. It is as unhelpful as the real one can be:
//
//   - the system's own programs are restricted, and show no environment
//   - a process that sets its title shows its arguments as it overwrote them
//   - the clock steps back all the time, so a child seems older than its parent
//   - with FAKEXNU_SANDBOX set, kern.proc is refused

func xnuBootSession() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}

func xnuSession(pid int) (int, error) {
	if info, err := readKinfo(pid); err != nil || info.Zombie {
		return -1, unix.ESRCH
	}
	return unix.Getsid(pid)
}

func xnuProcArgs(pid int) ([]byte, error) {
	program, programErr := os.Readlink(procPath(pid, "exe"))
	args, argsErr := readSmall(procPath(pid, "cmdline"))
	env, envErr := readSmall(procPath(pid, "environ"))
	if errors.Join(programErr, argsErr, envErr) != nil {
		return nil, unix.EINVAL
	}
	if strings.HasPrefix(program, "/usr/") || strings.HasPrefix(program, "/bin/") {
		env = ""
	}
	// XNU gives the count at the exec. Linux has forgotten that, and this is no more.
	count := 1 + strings.Count(strings.TrimRight(args, "\x00"), "\x00")
	return append(binary.LittleEndian.AppendUint32(nil, uint32(count)), program+"\x00\x00\x00"+args+env...), nil
}

func sandboxed() bool { return os.Getenv("FAKEXNU_SANDBOX") != "" }

func xnuProcess(pid int) (kinfo, error) {
	if sandboxed() {
		return kinfo{}, unix.EPERM
	}
	return readKinfo(pid)
}

func readKinfo(pid int) (kinfo, error) {
	stat, err := readSmall(procPath(pid, "stat"))
	if vanished(err) {
		return kinfo{}, unix.EIO
	}
	p, ok := parseStat(pid, stat)
	if !ok {
		return kinfo{}, unix.ENOMEM
	}
	p.Start, p.Session = math.MaxUint32<<8-p.Start, 0
	fields := strings.Fields(stat)
	status, _ := strconv.Atoi(fields[len(fields)-1])
	return kinfo{Process: p, status: unix.WaitStatus(status)}, nil
}

func xnuProcesses() (table []kinfo, _ error) {
	if sandboxed() {
		return nil, unix.EPERM
	}
	pids, err := numbersIn("/proc")
	for _, pid := range pids {
		if info, err := readKinfo(pid); err == nil {
			table = append(table, info)
		} else if !errors.Is(err, unix.EIO) {
			return nil, err
		}
	}
	return table, err
}

func xnuAwaitExit(pid int, limit time.Duration) (ended bool, _ error) {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return errors.Is(err, unix.ESRCH), err
	}
	defer unix.Close(pidfd)
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, int(limit.Milliseconds()))
	return n > 0, nil
}

func xnuFootprint(pid int) (uint64, error) {
	statm, _ := readSmall(procPath(pid, "statm"))
	var size, resident uint64
	_, err := fmt.Sscan(statm, &size, &resident)
	return resident * uint64(os.Getpagesize()), err
}
