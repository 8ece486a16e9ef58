//go:build !fakexnu

package proc

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
)

// shell runs a script in a session of its own, and returns once the script has
// printed the given number of pids. They all end with the test.
func shell(t *testing.T, script string, count int, env ...string) (*Child, []ID) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	cmd := exec.Command("sh", "-c", script)
	cmd.Stdout, cmd.Env = w, append(os.Environ(), env...)
	child, err := Start(cmd, OwnSession)
	_ = w.Close()
	if err != nil {
		t.Fatal(err)
	}
	var ids []ID
	t.Cleanup(func() {
		for _, id := range ids {
			id.Signal(Kill)
		}
		child.SignalGroup(Kill)
		child.Exit()
		child.Reap()
	})
	for lines := bufio.NewReader(r); len(ids) < count; {
		var pid int
		if _, err := fmt.Fscanln(lines, &pid); err != nil {
			t.Fatal(err)
		}
		p, _ := Lookup(pid)
		ids = append(ids, p.ID)
	}
	return child, ids
}

func wantProcesses(t *testing.T, got []Process, want ...ID) {
	t.Helper()
	if len(got) != len(want) || slices.ContainsFunc(got, func(p Process) bool { return !slices.Contains(want, p.ID) }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestExitIsDescribed(t *testing.T) {
	for script, want := range map[string]Exit{
		"exit 0":  {true, "exited with status 0"},
		"exit 3":  {false, "exited with status 3"},
		"kill $$": {false, "was killed by SIGTERM"},
	} {
		child, _ := shell(t, script, 0)
		if got := child.Exit(); got != want {
			t.Errorf("%s: got %+v", script, got)
		}
		if p, _ := Lookup(child.PID); p.ID != child.ID || !p.Zombie {
			t.Errorf("%s: its pid was given up before Reap", script)
		}
	}
}

func TestReusedPidIsNeitherSignalledNorSearched(t *testing.T) {
	child, _ := shell(t, "sleep 600 & echo $!; wait", 1)
	earlier := ID{PID: child.PID, Start: child.Start - 1}
	earlier.Signal(Kill)
	members, _, _ := Tree{Known: []ID{earlier}, Leader: earlier}.Find()
	wantProcesses(t, members)
	child.Signal(Terminate)
	if got := child.Exit().Description; got != "was killed by SIGTERM" {
		t.Errorf("the stranger %s", got)
	}
}

func TestSessionCountsOnlyWhileItsIDIsProven(t *testing.T) {
	leader, orphans := shell(t, "sleep 600 & echo $!; sleep 600 & echo $!", 2)
	leader.Exit()
	members, _, _ := Tree{Leader: leader.ID}.Find()
	wantProcesses(t, members, orphans...)

	leader.Reap()
	members, _, _ = Tree{Leader: leader.ID}.Find()
	wantProcesses(t, members)
	members, _, _ = Tree{Leader: leader.ID, Known: orphans[:1]}.Find()
	wantProcesses(t, members, orphans...)
}

func TestMarkerMustMatchExactly(t *testing.T) {
	const script = "echo $$; kill -STOP $$"
	marker := rand.Text()
	_, marked := shell(t, script, 1, MarkerVariable+"="+marker)
	shell(t, script, 1, MarkerVariable+"="+marker+"X", "NOT_"+MarkerVariable+"="+marker)
	members, _, _ := Tree{Marker: marker}.Find()
	wantProcesses(t, members, marked...)
}

func TestSparedHelperKeepsItsDescendants(t *testing.T) {
	main, kept := shell(t, `sh -c 'sleep 600 & echo $$; echo $!; wait' kept & wait`, 2)
	members, spared, _ := Tree{Known: []ID{main.ID}, Spare: []string{"*kept*"}, Unspared: main.ID}.Find()
	wantProcesses(t, members, main.ID)
	wantProcesses(t, spared, kept...)
}

func TestScanAndKernelListsAgree(t *testing.T) {
	child, below := shell(t, "sleep 600 & echo $!; sleep 600 & echo $!; wait", 2)
	parent, _ := Lookup(child.PID)
	for _, children := range []finder{childrenByScan(), childFinder()} {
		found, _ := children(parent)
		wantProcesses(t, found, below...)
	}
}

func TestProportionalMemoryCountsSharedPagesOnce(t *testing.T) {
	// Forks of one shell share nearly all of their pages.
	_, ids := shell(t, "for i in 1 2 3 4; do (sleep 600; :) & echo $!; done; wait", 4)
	tree := Descendants(ids...)
	if exact, quick := Memory(tree), ResidentMemory(tree); exact == 0 || exact >= quick {
		t.Errorf("proportional %d, resident %d", exact, quick)
	}
}
