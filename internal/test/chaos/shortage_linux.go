package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A shortage is a soft limit, set on one of our own processes.
type shortage struct {
	resource int
	amount   func(identity) uint64
}

func none(identity) uint64 { return 0 }

// noneFree leaves a process the descriptors that it has, and so its reserve.
func noneFree(id identity) (lowest uint64) {
	for ; ; lowest++ {
		if _, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", id.pid, lowest)); err != nil {
			return lowest
		}
	}
}

// impose returns nil if the process is gone.
func (s shortage) impose(id identity) (lift func()) {
	var before unix.Rlimit
	if !id.alive() || unix.Prlimit(id.pid, s.resource, nil, &before) != nil ||
		unix.Prlimit(id.pid, s.resource, &unix.Rlimit{Cur: s.amount(id), Max: before.Max}, nil) != nil {
		return nil
	}
	return func() {
		if id.alive() {
			_ = unix.Prlimit(id.pid, s.resource, &before, nil) // It may have just ended.
		}
	}
}

// killPluginDuring makes the host sweep while it is short of something.
func killPluginDuring(short shortage) injection {
	return func(ctx context.Context, s *scene) (bool, error) {
		lift := short.impose(s.host.identity)
		if lift == nil {
			return false, nil
		}
		defer lift()
		s.mayLackTripwires = s.mayLackTripwires || short.resource == unix.RLIMIT_NOFILE
		hit, err := signalPlugin(syscall.SIGKILL)(ctx, s)
		return hit, errors.Join(err, sleep(ctx, s.span))
	}
}

// denyProcessesAndLeave makes the host restart and stop servers while it and its
// plugins can start neither a process nor a thread. Go aborts for want of a thread.
func denyProcessesAndLeave(ctx context.Context, s *scene) (bool, error) {
	short := shortage{unix.RLIMIT_NPROC, none}
	targets := s.targets()
	s.host.mayAbort = true
	for _, p := range s.plugins() {
		s.unguarded[p.marker] = true
		short.impose(p.identity)
	}
	// The limit does not bind root.
	hit := short.impose(s.host.identity) != nil && os.Geteuid() != 0
	if len(targets) > 0 {
		targets[0].server.signal(syscall.SIGKILL)
	}
	return hit, errors.Join(sleep(ctx, s.span), s.host.in.Close())
}
