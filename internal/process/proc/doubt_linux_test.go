//go:build !fakexnu

package proc

import (
	"crypto/rand"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/reserve"
)

// useUpDescriptors leaves this process without a free one, as a crowd of clients would.
func useUpDescriptors(t *testing.T) (free func()) {
	t.Helper()
	var before unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &before); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 128, Max: before.Max}); err != nil {
		t.Fatal(err)
	}
	var crowd []*os.File
	for f, err := os.Open(os.DevNull); err == nil; f, err = os.Open(os.DevNull) {
		crowd = append(crowd, f)
	}
	free = sync.OnceFunc(func() {
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &before)
		for _, f := range crowd {
			_ = f.Close()
		}
	})
	t.Cleanup(free)
	return free
}

const stubbornPair = "trap '' TERM; sleep 600 & echo $!; wait"

func TestUnreadableTableIsNotTakenForADeath(t *testing.T) {
	child, below := shell(t, stubbornPair, 1)
	earlier := ID{PID: child.PID, Start: child.Start - 1}
	free := useUpDescriptors(t)
	if _, _, err := (Tree{Known: below}).Find(); !errors.Is(err, ErrUnreadable) || !below[0].Alive() {
		t.Errorf("the search returned %v; the process seems alive: %v", err, below[0].Alive())
	}
	if _, _, err := Realm(); !errors.Is(err, ErrUnreadable) {
		t.Errorf("the realm was read with %v", err)
	}
	earlier.Signal(Kill)
	free()
	child.Signal(Interrupt)
	if got := child.Exit().Description; got != "was killed by SIGINT" {
		t.Errorf("a process whose identity could not be checked %s", got)
	}
}

func TestSweepGoesOnUntilTheTableCanBeRead(t *testing.T) {
	child, below := shell(t, stubbornPair, 1)
	// The first KILL comes only after looks have failed.
	sweep := Sweep{Tree: Tree{Known: []ID{child.ID}}, KillGroups: useUpDescriptors(t)}
	if err := sweep.Run(); err != nil || child.Alive() || below[0].Alive() {
		t.Errorf("returned %v; left %v", err, Descendants(child.ID, below[0]))
	}
}

func TestSweepLivesOnTheReserve(t *testing.T) {
	marker := rand.Text()
	child, below := shell(t, stubbornPair, 1, MarkerVariable+"="+marker)
	defer reserve.Hold()()
	useUpDescriptors(t)
	if err := (Sweep{Tree: Tree{Leader: child.ID, Marker: marker}}).Run(); err != nil || child.Alive() || below[0].Alive() {
		t.Errorf("returned %v; left %v", err, Descendants(child.ID, below[0]))
	}
}

// A process that has come and gone between two looks is all that a search sees of
// one that forks in a loop.
func TestSearchNoticesAProcessThatItCouldNotIdentify(t *testing.T) {
	s := newSearch(Tree{Marker: rand.Text()})
	s.look()
	child, _ := shell(t, "exit", 0)
	child.Exit()
	if !s.look().stirred {
		t.Error("the look would have counted as proof")
	}
	for began := time.Now(); s.look().stirred; {
		if time.Since(began) > time.Minute {
			t.Fatal("no look is calm")
		}
	}
}

// Another user's processes look like this one, and there may be thousands.
func TestSearchStopsRereadingAProcessThatShowsNoEnvironment(t *testing.T) {
	child, _ := shell(t, "exec env -i sh -c 'unset PWD; echo $$; kill -STOP $$'", 1)
	s := newSearch(Tree{Marker: rand.Text()})
	if s.look(); s.settled[child.PID] {
		t.Error("it was given up at first sight")
	}
	if s.look(); !s.settled[child.PID] {
		t.Error("it would be read at every look")
	}
}

func TestSweepSaysWhenNoLookWasCalm(t *testing.T) {
	looks := 0
	_, doubt := (&Sweep{}).search(func() sighting {
		looks++
		return sighting{stirred: true}
	})
	if !errors.Is(doubt, ErrRestless) || looks < minLooks {
		t.Errorf("got %v after %d looks", doubt, looks)
	}
}
