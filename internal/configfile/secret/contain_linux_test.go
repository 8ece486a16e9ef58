//go:build !fakexnu

package secret_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// family starts a helper in the command's group, one in a group of its own, and an agent.
const family = `
sleep 600 &
helper=$!
timeout 600 sh -c 'echo $$ > "$0/apart"; exec sleep 600' "$OUT" &
(setsid sh -c 'echo $$ > "$0/agent"; exec sleep 600' "$OUT" >/dev/null 2>&1 &)
until [ -s "$OUT/apart" ] && [ -s "$OUT/agent" ]; do sleep 0.05; done
echo $helper > "$OUT/helper"
`

func member(t *testing.T, dir, name string) (p proc.Process) {
	testkit.Eventually(t, name+" has started", func() (found bool) {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err == nil {
			p, _ = proc.Lookup(pid) // It stays zero if it has ended.
		}
		return err == nil
	})
	t.Cleanup(func() {
		if isRunning(p) {
			_ = unix.Kill(p.PID, unix.SIGKILL)
		}
	})
	return p
}

func isRunning(p proc.Process) bool {
	now, found := proc.Lookup(p.PID)
	return found && now.ID == p.ID && !now.Zombie
}

func wantOnlyTheAgent(t *testing.T, dir string) {
	helper, apart, agent := member(t, dir, "helper"), member(t, dir, "apart"), member(t, dir, "agent")
	testkit.Eventually(t, "the helpers are gone", func() bool { return !isRunning(helper) && !isRunning(apart) })
	if !isRunning(agent) {
		t.Error("the agent was ended")
	}
}

func TestACommandLeavesOnlyItsAgent(t *testing.T) {
	_, dir, err := reveal(t, `OUT=$DIR`+family+`echo value`, 0)
	if wantOnlyTheAgent(t, dir); err != nil {
		t.Error(err)
	}
}

func TestACommandEndsWithAKilledHost(t *testing.T) {
	if dir := os.Getenv("SECRET_TEST_OUT"); dir != "" {
		_, _, err := reveal(t, "OUT='"+dir+"'"+family+"wait", 0)
		t.Fatal(err)
	}
	dir := t.TempDir()
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "SECRET_TEST_OUT="+dir, "TMPDIR="+dir)
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = host.Process.Kill(), host.Wait() }()
	member(t, dir, "helper")
	member(t, dir, "apart")
	member(t, dir, "agent")
	testkit.Eventually(t, "both groups have a tripwire", func() bool { return armedEnds(host.Process.Pid) == 4 })
	_ = host.Process.Kill()
	wantOnlyTheAgent(t, dir)
}

func armedEnds(pid int) (count int) {
	infos, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fdinfo/*")
	for _, info := range infos {
		text, _ := os.ReadFile(info)
		if fields := strings.Fields(string(text)); len(fields) > 3 {
			if flags, _ := strconv.ParseInt(fields[3], 8, 0); flags&unix.O_ASYNC != 0 {
				count++
			}
		}
	}
	return count
}
