//go:build !fakexnu

package tripwire

import (
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A sleeper leads a group of its own.
type sleeper struct {
	*proc.Child
	seen []proc.Process
}

func startSleeper(t *testing.T) sleeper {
	t.Helper()
	child, err := proc.Start(exec.Command("sleep", "600"), proc.OwnGroup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Signal(proc.Kill); child.Reap() })
	return sleeper{child, proc.Descendants(child.ID)}
}

// wantKilled tells by the signal that ends the sleeper: a KILL that came first wins.
func (s sleeper) wantKilled(t *testing.T, want bool) {
	t.Helper()
	s.Signal(proc.Terminate)
	if end := s.Exit().Description; strings.HasSuffix(end, "SIGKILL") != want {
		t.Errorf("the process %s", end)
	}
}

// pair returns a host's set, and the keeper of a plugin that has copies of its wires.
func pair(t *testing.T) (*Set, *Keeper) {
	keeper := &Keeper{}
	set := &Set{Share: func(w Wire) {
		for i := range w {
			w[i], _ = unix.FcntlInt(uintptr(w[i]), unix.F_DUPFD_CLOEXEC, 0)
		}
		keeper.Keep(w)
	}}
	t.Cleanup(func() { set.Close(false); keeper.exit() })
	return set, keeper
}

func (k *Keeper) exit() {
	for _, w := range k.wires {
		w.close()
	}
	k.wires = nil
}

func TestWireKillsWhenItsLastHolderLetsGo(t *testing.T) {
	groups, each := (*Set).CoverGroups, (*Set).CoverEach
	for name, c := range map[string]struct {
		cover  func(*Set, []proc.Process) error
		end    func(*Set, *Keeper)
		killed bool
	}{
		"host alone":               {groups, func(s *Set, _ *Keeper) { s.Close(false) }, false},
		"plugin alone":             {groups, func(_ *Set, k *Keeper) { k.exit() }, false},
		"host, then plugin":        {groups, func(s *Set, k *Keeper) { s.Close(false); k.exit() }, true},
		"plugin, then host":        {groups, func(s *Set, k *Keeper) { k.Cleared(); k.exit(); s.Close(true) }, true},
		"one process":              {each, func(s *Set, k *Keeper) { s.Close(false); k.exit() }, true},
		"spared by the host":       {each, func(s *Set, k *Keeper) { k.exit(); s.Close(true) }, false},
		"spared by the plugin":     {each, func(s *Set, k *Keeper) { s.Close(false); k.Cleared(); k.exit() }, false},
		"spared at a later census": {each, func(s *Set, k *Keeper) { _ = s.CoverEach(nil); k.exit() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			covered, stranger := startSleeper(t), startSleeper(t)
			set, keeper := pair(t)
			if err := c.cover(set, covered.seen); err != nil {
				t.Fatal(err)
			}
			c.end(set, keeper)
			covered.wantKilled(t, c.killed)
			stranger.wantKilled(t, false)
		})
	}
}

func TestStaleSightingArmsNothing(t *testing.T) {
	stranger, moved := startSleeper(t), startSleeper(t)
	stranger.seen[0].Start--
	moved.seen[0].Group = stranger.PID
	set, keeper := pair(t)
	if err := set.CoverGroups(append(stranger.seen, moved.seen...)); err != nil {
		t.Fatal(err)
	}
	set.Close(false)
	keeper.exit()
	stranger.wantKilled(t, false)
}

func TestWiresTakeAtMostAQuarterOfTheDescriptors(t *testing.T) {
	var before unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &before)
	var seen []proc.Process
	for range 13 {
		seen = append(seen, startSleeper(t).seen...)
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 96, Max: before.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &before) }()
	set := &Set{Share: func(Wire) {}}
	defer set.Close(false)
	if err := set.CoverGroups(seen); err == nil || len(set.wires) != 12 {
		t.Errorf("armed %d wires: %v", len(set.wires), err)
	}
}
