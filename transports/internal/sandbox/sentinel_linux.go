//go:build amd64 || arm64

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// A sentinel guards the names that a mount cannot. Nothing can be mounted on a file
// that does not exist, and a mount goes when its file is replaced from outside, which
// is how git and editors save.
type sentinel struct {
	journal *journal
	guarded []string
	// absent are those that did not exist at the start.
	absent  []string
	watcher *fsnotify.Watcher
}

// newSentinel begins to watch before the mounts are made, so that it misses nothing.
func newSentinel(guarded []string, journal *journal) (*sentinel, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watching git's and the clients' files: %w; raise fs.inotify.max_user_instances", err)
	}
	s := &sentinel{journal: journal, guarded: guarded, watcher: watcher}
	for _, path := range guarded {
		if !exists(path) {
			s.absent = append(s.absent, path)
		}
		if err := watcher.Add(filepath.Dir(path)); err != nil && exists(filepath.Dir(path)) {
			return nil, cmp.Or(fmt.Errorf("watching %s: %w", filepath.Dir(path), err), watcher.Close())
		}
	}
	return s, nil
}

// attend works in the calling thread's mounts until ctx ends.
func (s *sentinel) attend(ctx context.Context) error {
	context.AfterFunc(ctx, func() { _ = s.watcher.Close() })
	mounts, err := os.Open("/proc/thread-self/ns/mnt")
	if err != nil {
		return err
	}
	go func() {
		defer mounts.Close()
		for {
			select {
			case event, open := <-s.watcher.Events:
				if !open {
					return
				}
				if event.Has(fsnotify.Create) {
					s.notice(event.Name, mounts)
				}
			case <-s.watcher.Errors: // Events were lost.
				s.notice("/", mounts)
			}
		}
	}()
	return nil
}

// notice guards what has come to be at or below a path.
func (s *sentinel) notice(made string, mounts *os.File) {
	for _, path := range s.guarded {
		if !within(path, made) {
			continue
		}
		if _ = s.watcher.Add(filepath.Dir(path)); !exists(path) {
			continue
		}
		var err error
		onDoomedThread(func() {
			err = inOrder(
				func() error { return unix.Unshare(unix.CLONE_FS) },
				func() error { return unix.Setns(int(mounts.Fd()), unix.CLONE_NEWNS) },
				func() error { return makeReadOnly(path) },
			)
		})
		if err != nil && exists(path) {
			s.journal.deny(fmt.Sprintf("the sandbox could not keep %s read-only (%v); restart the server", path, err))
		} else if slices.Contains(s.absent, path) {
			s.journal.deny(fmt.Sprintf("%s was made while the server could write there; git or a client may run what it says, so check that it is yours", path))
		}
	}
}
