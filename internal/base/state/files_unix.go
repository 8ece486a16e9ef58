//go:build unix

package state

import (
	"fmt"
	"os"
	"syscall"
)

func makePrivate(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user (uid %d); set %s to a folder of your own", dir, stat.Uid, DirVariable)
	}
	if info.Mode()&os.ModeSticky != 0 {
		return fmt.Errorf("%s is shared by all users; set %s to a folder of your own", dir, DirVariable)
	}
	if info.Mode().Perm()&0o077 != 0 {
		return os.Chmod(dir, 0o700)
	}
	return nil
}

func rename(from, to string) error { return os.Rename(from, to) }
