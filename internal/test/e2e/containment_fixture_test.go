//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

const plainHello = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`

// A herd is a host with one ready server, and the processes between and below.
type herd struct {
	*testkit.Peer
	t            *testing.T
	server       *server
	prefix       string
	plugin, main testkit.Process
}

// herd makes the handshake with a host that runs s, and finds the processes.
func (f *fixture) herd(host *testkit.Peer, s *server) herd {
	f.t.Helper()
	host.Initialize(`{}`)
	prefix := ""
	if !slices.Contains(host.ToolNames(), "info") {
		prefix = s.name + "__"
	}
	info := host.Info(prefix + "info")
	f.Processes() // The environment now knows them, wherever they go.
	return herd{Peer: host, t: f.t, server: s, prefix: prefix, plugin: testkit.Find(f.t, info.PPID), main: testkit.Find(f.t, info.PID)}
}

// helper returns the server's latest helper of that name.
func (h herd) helper(name string) testkit.Process {
	h.t.Helper()
	for _, event := range slices.Backward(h.server.Events(testserver.Helper)) {
		if event.Name == name {
			return testkit.Find(h.t, event.PID)
		}
	}
	h.t.Fatalf("no helper is named %s", name)
	return testkit.Process{}
}

// spawnUnseen has the server start a helper at a time when the host does not
// look: it does so only after a call, and else twice a minute. The server must
// come from [fixture.sly].
func (h herd) spawnUnseen(f *fixture, name string) testkit.Process {
	h.t.Helper()
	f.awaitRecorded(h.probe())
	n := h.server.Count(testserver.Helper)
	f.Write(h.server.name+".cue", "")
	h.server.Await(testserver.Helper, n+1)
	return h.helper(name)
}

// probe starts an ordinary helper. Once that is in the ledger, the look that
// follows the last call is over.
func (h herd) probe() testkit.Process {
	h.t.Helper()
	h.CallTool(h.prefix+"spawn", `{"helper":"name=probe"}`)
	return h.helper("probe")
}

// sly returns a server that, on cue, gains a helper with a session of its own,
// no parent and an empty environment.
func (f *fixture) sly(name, helper string) *server {
	s := f.server(name)
	s.command = append([]string{f.slyScript(name, helper, s.Journal)}, s.command...)
	return s
}

// slyScript runs its arguments, and leaves behind a job that waits for the cue.
func (f *fixture) slyScript(name, helper string, journal *testkit.Journal) string {
	needsLinux(f.t)
	return f.script(name+".sh", fmt.Sprintf(
		`(until [ -e '%s.cue' ]; do sleep 0.02; done; env -i setsid '%s' helper name=%s '%s' 0>/dev/null &) >/dev/null 2>&1 &
exec "$@"`, f.Path(name), testkit.Server(f.t), helper, journal.Path))
}

// killHostAndPlugin gives neither the time to notice the other's death.
func killHostAndPlugin(t *testing.T, host *testkit.Peer, plugin testkit.Process) {
	t.Helper()
	suspend(t, host.Process)
	deliver(t, syscall.SIGKILL, plugin)
	awaitGone(t, plugin)
	host.Kill()
}

func (h herd) killHostAndPlugin() {
	h.t.Helper()
	killHostAndPlugin(h.t, h.Peer, h.plugin)
}

// abandon kills host and plugin as on a system without tripwires, which leaves
// the rest to the ledger. A wire stays quiet while the test has its pipe open.
func (h herd) abandon() {
	h.t.Helper()
	suspend(h.t, h.Process)
	for _, path := range tripwireEnds(h.Process) {
		pipe, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			h.t.Fatal(err)
		}
		h.t.Cleanup(func() { _ = pipe.Close() })
	}
	h.killHostAndPlugin()
}

// tripwireEnds returns the paths of the process's descriptors that signal.
func tripwireEnds(p testkit.Process) (paths []string) {
	infos, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", p.PID))
	for _, path := range infos {
		info, _ := os.ReadFile(path)
		var position, flags int
		if _, err := fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags); err == nil && flags&syscall.O_ASYNC != 0 {
			paths = append(paths, strings.Replace(path, "fdinfo", "fd", 1))
		}
	}
	return paths
}

// needsLinux skips a test of what only that kernel can do.
func needsLinux(t *testing.T) {
	t.Helper()
	if !proc.HasSubreapers {
		t.Skip("it needs subreapers or tripwires")
	}
}

// bystander starts a process that no host has anything to do with, and that
// lives until the test ends.
func (f *fixture) bystander(command ...string) testkit.Process {
	return f.Start(command[0], command[1:]...).Process
}

// script writes a shell script, and returns its path.
func (f *fixture) script(name, body string) string {
	f.t.Helper()
	// A fork while the file is open would make running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := f.Write(name, "#!/bin/sh\n"+body+"\n")
	if err := os.Chmod(path, 0o700); err != nil {
		f.t.Fatal(err)
	}
	return path
}

func (f *fixture) runCommand(s *server, flags ...string) *exec.Cmd {
	return f.Command(testkit.Binary(f.t), slices.Concat([]string{"run"}, flags, []string{"--"}, s.command)...)
}

// unprivileged makes cmd run as the user nobody, with programs it can reach.
func unprivileged(t testing.TB, env *testkit.Env, cmd *exec.Cmd) {
	t.Helper()
	const nobody = 65534
	err := filepath.WalkDir(env.Dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chown(path, nobody, nobody))
	})
	if err != nil {
		t.Skipf("this root cannot act as another user: %v", err)
	}
	for i, arg := range cmd.Args {
		if arg == testkit.Binary(t) || arg == testkit.Server(t) {
			cmd.Args[i] = env.Path(filepath.Base(arg))
			if os.Link(arg, cmd.Args[i]) != nil && env.Run("cp", arg, cmd.Args[i]).Status != 0 {
				t.Fatalf("%s could not be copied", arg)
			}
		}
	}
	cmd.Path = cmd.Args[0]
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

// A reaped is one element of what reap --json prints.
type reaped struct {
	Server    string
	Processes []struct {
		PID    int
		Name   string
		Memory uint64
	}
	Error string
}

func (f *fixture) reapJSON(flags ...string) (findings []reaped) {
	f.t.Helper()
	out := f.Run(testkit.Binary(f.t), append([]string{"reap", "--json"}, flags...)...)
	if err := json.Unmarshal([]byte(out.Stdout), &findings); err != nil || out.Status != 0 || findings == nil {
		f.t.Fatalf("reap gave %+v: %v", out, err)
	}
	return findings
}

// ledgerFiles returns the file of that name in each entry that has one.
func (f *fixture) ledgerFiles(name string) []string {
	paths, _ := filepath.Glob(filepath.Join(f.StateDir, "ledger", "*", name))
	return paths
}

func (f *fixture) ledgerRecords() []string { return f.ledgerFiles("record.json") }

// awaitRecorded waits until a host has noted the process in the ledger.
func (f *fixture) awaitRecorded(p testkit.Process) {
	f.t.Helper()
	awaitRecorded(f.t, f.Env, p)
}

func awaitRecorded(t testing.TB, env *testkit.Env, p testkit.Process) {
	t.Helper()
	testkit.Eventually(t, "the ledger holds the process", func() bool {
		paths, _ := filepath.Glob(filepath.Join(env.StateDir, "ledger", "*", "record.json"))
		return slices.ContainsFunc(paths, func(path string) bool {
			record, _ := os.ReadFile(path)
			return strings.Contains(string(record), fmt.Sprintf(`"pid":%d,`, p.PID))
		})
	})
}
