package main

import (
	"context"
	"errors"
	"syscall"
)

// killAllUnaided gets a state folder of its own, so that no other host's sweep can
// do the kernel's work.
const killAllUnaided = "host and plugins: SIGKILL, no other host near"

// endings lists the faults that end a host.
func endings() []fault {
	return []fault{
		{"host: SIGKILL", 3, signalHost(syscall.SIGKILL)},
		{"host: SIGTERM", 2, signalHost(syscall.SIGTERM)},
		{"host: frozen, then SIGKILL", 1, freezeAndKillHost},
		{"host's group: SIGKILL", 1, signalHostGroup(syscall.SIGKILL)},
		{"host's group: SIGTERM", 1, signalHostGroup(syscall.SIGTERM)},
		{"host and plugins: SIGKILL", 2, killHostAndPlugins},
		{killAllUnaided, 3, killHostAndPlugins},
		{"no new processes, client: closes stdin", 2, denyProcessesAndLeave},
		{"client: closes stdin", 1, closeStdin},
		{"client: closes both pipes", 1, disconnect},
		{"client: stalls, then closes stdin", 1, stallAndLeave},
	}
}

func signalHost(signal syscall.Signal) injection {
	return func(_ context.Context, s *scene) (bool, error) { return s.host.signal(signal), nil }
}

func signalHostGroup(signal syscall.Signal) injection {
	return func(_ context.Context, s *scene) (bool, error) {
		return s.host.alive() && syscall.Kill(-s.host.pid, signal) == nil, nil
	}
}

func freezeAndKillHost(ctx context.Context, s *scene) (bool, error) {
	s.host.signal(syscall.SIGSTOP)
	err := sleep(ctx, s.span)
	return s.host.signal(syscall.SIGKILL), err
}

// killHostAndPlugins freezes the host first, so that neither sees the other die.
func killHostAndPlugins(_ context.Context, s *scene) (hit bool, _ error) {
	s.host.signal(syscall.SIGSTOP)
	for _, p := range s.plugins() {
		if p.signal(syscall.SIGKILL) {
			hit, s.unguarded[p.marker] = true, true
		}
	}
	return s.host.signal(syscall.SIGKILL) && hit, nil
}

func (r *round) plugins() []process {
	return r.census.find(func(p process) bool { return p.parent == r.host.pid && p.isPlugin() })
}

func closeStdin(_ context.Context, s *scene) (bool, error) {
	return s.host.alive(), s.host.in.Close()
}

func disconnect(_ context.Context, s *scene) (bool, error) {
	return s.host.alive(), errors.Join(s.host.out.Close(), s.host.in.Close())
}

// stallAndLeave wants the host to exit although its output is never read.
func stallAndLeave(ctx context.Context, s *scene) (bool, error) {
	s.host.reading.Lock()
	defer s.host.reading.Unlock()
	for _, server := range s.servers {
		c := largeResult()
		c.server = server.name
		s.host.send(c)
	}
	if err := sleep(ctx, s.span); err != nil {
		return false, err
	}
	return s.host.alive(), errors.Join(s.host.in.Close(), s.host.awaitExit(ctx))
}
