//go:build unix

package launch

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"testing"
)

func TestNoConfigDirIsNotTheWorkingDirectory(t *testing.T) {
	if command, tried, err := (Folders{}).Discover("mine"); command != "" || len(tried) > 0 || err != nil {
		t.Errorf("got %q, tried %q, %v; want no search", command, tried, err)
	}
}

func TestOwnPrivateGroupMayWrite(t *testing.T) {
	self, err := user.Current()
	if err != nil {
		t.Skip(err)
	}
	if group, err := user.LookupGroupId(self.Gid); err != nil || group.Name != self.Username {
		t.Skip("this user has no private group")
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "mcpherd-transport-mine")
	if err := errors.Join(os.WriteFile(program, nil, 0o700), os.Chown(program, -1, os.Getgid()), os.Chmod(program, 0o775)); err != nil {
		t.Fatal(err)
	}
	if command, _, err := (Folders{Env: []string{"MCPHERD_PLUGIN_DIR=" + dir}}).Discover("mine"); command != program {
		t.Errorf("got %q, %v; want %s", command, err, program)
	}
}
