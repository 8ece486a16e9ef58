//go:build !fakexnu

package tripwire

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// Supported says that this system has tripwires.
const Supported = true

// arm makes a wire for the target, of which the witness was seen to be part.
func arm(t target, witness proc.Process) (w Wire, err error) {
	if err := unix.Pipe2(w[:], unix.O_CLOEXEC); err != nil {
		return w, err
	}
	// A pipe's room counts against a quota for all of the user's pipes.
	_, _ = unix.FcntlInt(uintptr(w[0]), unix.F_SETPIPE_SZ, os.Getpagesize())

	err = cmp.Or(w.set(unix.F_SETOWN, cmp.Or(-t.group, t.process.PID)), w.set(unix.F_SETSIG, int(unix.SIGKILL)))
	// The kernel has now resolved the number. If the witness still has it, so it
	// had throughout, and the number was nobody else's.
	if now, ok := proc.Lookup(witness.PID); !ok && witness.Alive() {
		err = proc.ErrUnreadable
	} else if now.ID != witness.ID || t.group != 0 && now.Group != t.group {
		err = errMoved
	}
	if err == nil {
		err = w.set(unix.F_SETFL, unix.O_ASYNC)
	}
	if err != nil {
		w.disarm()
	}
	return w, err
}

// set applies to both ends, since only the one that is closed last signals.
func (w Wire) set(command, value int) error {
	_, readErr := unix.FcntlInt(uintptr(w[0]), command, value)
	_, writeErr := unix.FcntlInt(uintptr(w[1]), command, value)
	return cmp.Or(readErr, writeErr)
}

func (w Wire) close() { _, _ = unix.Close(w[0]), unix.Close(w[1]) }

// disarm makes the wire harmless in every process that holds it, and closes it.
func (w Wire) disarm() {
	_ = w.set(unix.F_SETFL, 0) // It allocates nothing, so it cannot fail.
	w.close()
}

func (w Wire) isArmed() bool {
	flags, _ := unix.FcntlInt(uintptr(w[0]), unix.F_GETFL, 0)
	return flags&unix.O_ASYNC != 0
}

func (w Wire) isForOneProcess() bool {
	// A group comes back negative, which for a low id reads as an error.
	owner, err := unix.FcntlInt(uintptr(w[0]), unix.F_GETOWN, 0)
	return err == nil && owner > 0
}

func groupIsEmpty(group int) bool { return errors.Is(unix.Kill(-group, 0), unix.ESRCH) }

func descriptorLimit() uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // It fails only on a bad argument.
	return limit.Cur
}
