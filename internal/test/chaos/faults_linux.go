package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// floodLines of 100 bytes are several times what a pipe holds.
const floodLines = 2500

// A fault is one way to do harm. It is drawn in proportion to its weight.
type fault struct {
	name   string
	weight int
	inject injection
}

// An injection reports whether it hit a live target.
type injection func(context.Context, *scene) (hit bool, err error)

// A scene is where a fault happens. An ending has no target.
type scene struct {
	*round
	target target
	span   time.Duration
}

// survivable lists the faults that a host must live through.
func survivable() []fault {
	flood := strings.Repeat(strings.Repeat("x", 99)+`\n`, floodLines)
	return []fault{
		{"server: SIGKILL", 3, signalServer(syscall.SIGKILL)},
		{"server: SIGTERM", 2, signalServer(syscall.SIGTERM)},
		{"server: frozen for good", 1, signalServer(syscall.SIGSTOP)},
		{"server: frozen, then thawed", 2, freeze(func(s *scene) identity { return s.target.server })},
		{"server: crash", 2, crash},
		{"helper: SIGKILL", 1, killHelper},
		{"plugin: SIGKILL", 3, signalPlugin(syscall.SIGKILL)},
		{"plugin: SIGTERM", 2, signalPlugin(syscall.SIGTERM)},
		{"plugin: frozen for good", 1, signalPlugin(syscall.SIGSTOP)},
		{"plugin: frozen, then thawed", 2, freeze(func(s *scene) identity { return s.target.plugin })},
		{"host: frozen, then thawed", 2, freeze(func(s *scene) identity { return s.host.identity })},
		{"no descriptors at all, plugin: SIGKILL", 1, killPluginDuring(shortage{unix.RLIMIT_NOFILE, none})},
		{"no descriptors free, plugin: SIGKILL", 1, killPluginDuring(shortage{unix.RLIMIT_NOFILE, noneFree})},
		// With this limit every write to a file fails, as on a full disk.
		{"full disk, plugin: SIGKILL", 1, killPluginDuring(shortage{unix.RLIMIT_FSIZE, none})},
		{"call hangs", 2, deliver(call{tool: "wait", want: "no result at all"})},
		{"flood: junk on stdout", 1, deliver(call{tool: "raw", arguments: `"result":{"n":{n},"content":[]},"line":"` + flood + `"`, want: `"n":{n},`})},
		{"flood: large result", 1, deliver(largeResult())},
		{"flood: stderr", 2, deliver(call{tool: "log", arguments: `"stderr":"` + flood + `"`, want: `logged"`})},
		{"client: stalls, then reads", 2, stall},
	}
}

func largeResult() call {
	return call{tool: "big", arguments: `"bytes":1000000`, want: `"image/png"`}
}

func signalServer(signal syscall.Signal) injection {
	return func(_ context.Context, s *scene) (bool, error) {
		s.struck[s.target.marker] = signal != syscall.SIGTERM || s.obeysTerm()
		return s.target.server.signal(signal), nil
	}
}

func (s *scene) obeysTerm() bool {
	return !slices.ContainsFunc(s.servers, func(p serverPlan) bool {
		return p.name == s.target.name && slices.Contains(p.flags, "-ignore-term")
	})
}

func signalPlugin(signal syscall.Signal) injection {
	return func(_ context.Context, s *scene) (bool, error) {
		// The server of a frozen plugin works on, and can take further faults.
		s.struck[s.target.marker] = signal != syscall.SIGSTOP
		hit := s.target.plugin.signal(signal)
		if hit && signal != syscall.SIGTERM {
			s.unguarded[s.target.marker] = true
		}
		return hit, nil
	}
}

func freeze(victim func(*scene) identity) injection {
	return func(ctx context.Context, s *scene) (bool, error) {
		hit := victim(s).signal(syscall.SIGSTOP)
		defer victim(s).signal(syscall.SIGCONT)
		return hit, sleep(ctx, s.span)
	}
}

// deliver sends a harmful call, which hits if it reaches a server.
func deliver(c call) injection {
	return func(ctx context.Context, s *scene) (bool, error) {
		_, pid, err := s.deliver(ctx, c)
		return pid != 0, err
	}
}

// deliver returns the call's number, and the server that it reached, if any.
func (s *scene) deliver(ctx context.Context, c call) (n, pid int, err error) {
	c.server = s.target.name
	n = s.host.send(c)
	err = await(ctx, func() bool {
		answered := !s.host.isPending(n)
		pid = s.journal.catchUp().ranBy[n]
		return pid != 0 || answered
	})
	if errors.Is(err, errImpatient) {
		err = unanswered.brokenf("call %d: %v", n, err)
	}
	return n, pid, err
}

func crash(ctx context.Context, s *scene) (bool, error) {
	s.struck[s.target.marker] = true
	return deliver(call{tool: "crash", want: "no result at all"})(ctx, s)
}

// killHelper ends a helper, and wants it reaped while the server runs on. A
// detached one is the plugin's to reap.
func killHelper(ctx context.Context, s *scene) (bool, error) {
	if s.unguarded[s.target.marker] {
		return false, nil
	}
	// A call that reports progress holds off the recycle, which would hide a zombie.
	release := s.path(fmt.Sprint("release-", s.numbers.Load()))
	_, pid, err := s.deliver(ctx, call{tool: "wait", arguments: fmt.Sprintf(`"file":%q,"progress_ms":100`, release), want: `"done"`})
	hit := false
	if err == nil && pid == s.target.server.pid {
		for _, helper := range s.census.find(func(p process) bool { return p.marker == s.target.marker }) {
			if helper.identity != s.target.server && helper.identity != s.target.plugin && helper.signal(syscall.SIGKILL) {
				hit = true
				err = errors.Join(err, s.census.awaitNone(ctx, "a killed helper", func(p process) bool { return p.identity == helper.identity }))
			}
		}
	}
	return hit, errors.Join(err, os.WriteFile(release, nil, 0o600))
}

// stall stops reading, with more on its way than the pipe holds.
func stall(ctx context.Context, s *scene) (bool, error) {
	s.host.reading.Lock()
	defer s.host.reading.Unlock()
	c := largeResult()
	c.server = s.target.name
	n := s.host.send(c)
	err := sleep(ctx, s.span)
	return s.journal.catchUp().ranBy[n] != 0, err
}
