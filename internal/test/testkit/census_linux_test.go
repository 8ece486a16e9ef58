package testkit_test

import (
	"os"
	"slices"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestAnOrphanIsFoundByItsEnvironment(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	env.Run(testkit.Server(t), "-exit", "0", "-helper", "detach")
	found := env.Processes()
	if len(found) != 1 || !slices.Contains(found[0].Args(), "detach") {
		t.Fatalf("found %v", found)
	}
	if err := found[0].Signal(os.Kill); err != nil {
		t.Fatal(err)
	}
}

func TestAZombieIsSeenAndIsNotAlive(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	cmd := env.Command(testkit.Server(t), "-exit", "0")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	child := testkit.Find(t, cmd.Process.Pid)
	env.Track(child)
	testkit.Eventually(t, "a zombie", func() bool { return slices.ContainsFunc(env.Zombies(), child.Is) })
	if child.Alive() || !slices.ContainsFunc(testkit.Descendants(t, os.Getpid()), child.Is) {
		t.Error("the zombie should be a descendant, and not alive")
	}
	if err := cmd.Wait(); err != nil || len(env.Zombies()) > 0 {
		t.Errorf("after the wait: %v, %v", err, env.Zombies())
	}
}
