//go:build !fakexnu

package proc

import (
	"fmt"
	"os"
	"testing"
)

func statLine(name, state string, threads int) string {
	return fmt.Sprintf("7 (%s) %s 1 2 3 0 -1 4194560 9 0 0 0 0 0 0 0 20 0 %d 0 4242 1000 50\n", name, state, threads)
}

func TestOnlyAProcessWithNoThreadLeftIsAZombie(t *testing.T) {
	for _, c := range []struct {
		state   string
		threads int
		zombie  bool
	}{{"S", 1, false}, {"T", 1, false}, {"Z", 3, false}, {"Z", 1, true}, {"Z", 0, true}, {"X", 1, true}} {
		if p, ok := parseStat(7, statLine("node", c.state, c.threads)); !ok || p.Zombie != c.zombie {
			t.Errorf("%+v: got %#v, %v", c, p, ok)
		}
	}
}

func TestDamagedStatIsRefused(t *testing.T) {
	for _, stat := range []string{"", ")(", "7 (node) S 1 2", "7 (node) S 1 2 3 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 soon"} {
		if p, ok := parseStat(7, stat); ok {
			t.Errorf("%q gave %#v", stat, p)
		}
	}
}

func TestLookupAgreesWithTheSystem(t *testing.T) {
	p, ok := Lookup(os.Getpid())
	if !ok || p.Parent != os.Getppid() || p.Start == 0 || !p.Alive() {
		t.Errorf("got %#v, %v", p, ok)
	}
}

// A process chooses its own name, and must not be able to pose as another.
func FuzzParseStat(f *testing.F) {
	for _, seed := range []string{"", "node", "a b", ") Z 9 9 9", "((\n))", statLine("x", "Z", 1)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, ok := parseStat(7, text); ok && p.PID != 7 {
			t.Errorf("as a whole line, it gave %#v", p)
		}
		want := Process{ID: ID{PID: 7, Start: 4242}, Parent: 1, Group: 2, Session: 3, Name: text}
		if got, _ := parseStat(7, statLine(text, "S", 1)); got != want {
			t.Errorf("as a name, it gave %#v", got)
		}
	})
}
