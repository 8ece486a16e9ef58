package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// becomeNobody gives up root, which no user's host has and no limit on processes
// binds. The programs are copied to where that user can reach them.
func (t *trial) becomeNobody() error {
	const nobody = 65534
	// The root of a user namespace may be its only user.
	if os.Geteuid() != 0 || os.Chown(t.dir, nobody, nobody) != nil {
		return nil
	}
	for name, path := range map[string]*string{"mcpherd": &t.binary, "chaos": &t.server} {
		program, err := os.ReadFile(*path)
		*path = filepath.Join(t.dir, name)
		if err := errors.Join(err, os.WriteFile(*path, program, 0o755), os.Chmod(*path, 0o755)); err != nil {
			return err
		}
	}
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
}
