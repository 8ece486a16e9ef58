package testkit

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// unusedID is a user and a group that have no account.
const unusedID = 61923

// Unprivileged has a command run as a user without rights, who owns all of Dir. A
// test that is not root's is such a user already.
func (e *Env) Unprivileged(cmd *exec.Cmd) *exec.Cmd {
	e.t.Helper()
	if os.Geteuid() != 0 {
		return cmd
	}
	err := filepath.WalkDir(e.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if err := os.Lchown(path, unusedID, unusedID); !os.IsNotExist(err) {
			return err
		}
		return nil
	})
	if err != nil {
		e.t.Skipf("there is no other user to be: %v", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: unusedID, Gid: unusedID}}
	return cmd
}

// Reachable returns a path by which that user can run the program: its own, or else
// that of a copy in Dir.
func (e *Env) Reachable(program string) string {
	e.t.Helper()
	for dir := program; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); os.Geteuid() == 0 && (err != nil || info.Mode()&0o001 == 0) {
			return e.copyProgram(program)
		}
	}
	return program
}

func (e *Env) copyProgram(program string) string {
	e.t.Helper()
	path := e.Path("programs", filepath.Base(program))
	if _, err := os.Stat(path); err == nil {
		return path
	}
	// Another process writes it: a fork of ours could hold it open, and so make it busy.
	if out, err := exec.Command("install", "-D", program, path).CombinedOutput(); err != nil {
		e.t.Fatalf("%v: %s", err, out)
	}
	return path
}
