//go:build amd64 || arm64

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/remote/egress"
)

// spawn confines a thread, tries its rules, and has it fork the program.
func (b *Box) spawn(ctx context.Context, p profile, proxy *egress.Proxy, cmd *exec.Cmd, placement proc.Placement) (child *proc.Child, err error) {
	canary, err := b.newCanary()
	if err != nil {
		return nil, fmt.Errorf("sandbox: preparing the canary: %w", err)
	}
	defer canary.close()
	onDoomedThread(func() {
		if err = b.confineThread(ctx, p, proxy, cmd); err == nil {
			err = canary.try(b.system, p)
		}
		if err != nil {
			err = fmt.Errorf("sandbox: %v", err) //nolint:errorlint // A missing file must not pass for a missing interpreter.
			return
		}
		if p.trace {
			b.traceThread(p.files)
		}
		child, err = proc.Start(cmd, placement)
	})
	return child, err
}

// onDoomedThread runs work on a thread that runs nothing else, and then ends. The
// runtime makes no new thread from a locked one, so nothing inherits from it.
func onDoomedThread(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			work()
			return
		}
		// The first thread cannot end. While this holds it, the next try gets another.
		onDoomedThread(work)
		runtime.UnlockOSThread()
	}()
	<-done
}

func (b *Box) confineThread(ctx context.Context, p profile, proxy *egress.Proxy, cmd *exec.Cmd) error {
	// What the host's own parent left open has come down to us.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("closing inherited files: %w", err)
	}
	scratch := []string{p.files.temp}
	if b.system.namespaces {
		if err := b.enterNamespaces(ctx, p, proxy, cmd); err != nil {
			return err
		}
		scratch = p.files.scratch()
	}
	cmd.Env = withDefault(cmd.Env, "TMPDIR", scratch[0])
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("dropping privileges: %w", err)
	}
	if err := b.system.restrict(p.files, scratch); err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	if err := b.system.filterCalls(p); err != nil {
		return fmt.Errorf("applying seccomp: %w", err)
	}
	return nil
}

func (b *Box) enterNamespaces(ctx context.Context, p profile, proxy *egress.Proxy, cmd *exec.Cmd) error {
	flags := unix.CLONE_NEWNS | unix.CLONE_NEWIPC
	if !p.network.Open {
		flags |= unix.CLONE_NEWNET
	}
	if err := unix.Unshare(flags); err != nil {
		return fmt.Errorf("making namespaces: %w. %s", err, namespaceRemedy)
	}
	// Else every start has the same pids, and takes another's stale lock for its own.
	_ = os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(1000+rand.IntN(30000))), 0)
	if !p.network.Open {
		if err := openNetwork(ctx, proxy, cmd); err != nil {
			return err
		}
	}
	if len(p.files.guarded) == 0 {
		return p.files.mount()
	}
	p.files.makeHooks()
	sentinel, err := newSentinel(p.files.guarded, b.journal)
	if err != nil {
		return err
	}
	return errors.Join(p.files.mount(), sentinel.attend(ctx))
}

// dropPrivileges leaves a child of this thread no capability, even as root. The
// thread keeps its own, and so the child cannot trace it.
func dropPrivileges() error {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	if sets[0].Effective&(1<<unix.CAP_SETPCAP) == 0 {
		sets = [2]unix.CapUserData{} // The bounding set must stay, but a child gains none that we lack.
	} else {
		var err error
		for capability := uintptr(0); err == nil; capability++ {
			err = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		}
		if !errors.Is(err, unix.EINVAL) { // That is past the last.
			return err
		}
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0 // The ambient set goes with these.
	return errors.Join(unix.Capset(&header, &sets[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}
