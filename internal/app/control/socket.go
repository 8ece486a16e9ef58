package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/gofrs/flock"
)

// A socket is a host's hold on its place: the listener, and the lock that makes it
// the only one. Both are taken again if their files are deleted. Without that, a
// host would run on out of reach, beside a second.
type socket struct {
	place      Place
	foreground bool

	mu       sync.Mutex
	lock     *flock.Flock
	listener net.Listener
	// file is the listener's; nil where it has none.
	file   fs.FileInfo
	closed bool
}

func openSocket(ctx context.Context, place Place, foreground bool) (*socket, error) {
	s := &socket{place: place, foreground: foreground}
	var err error
	if s.lock, err = place.lockHost(ctx, foreground); err != nil {
		return nil, err
	}
	if s.listener, s.file, err = place.listen(); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the host's socket: %w", err), s.lock.Close())
	}
	return s, nil
}

// keep holds the place until ctx ends, or returns who has taken it.
func (s *socket) keep(ctx context.Context) error {
	if runtime.GOOS == "windows" {
		return nil // A pipe has no file, and an open lock cannot be deleted.
	}
	var events <-chan fsnotify.Event
	var overflows <-chan error
	watcher, _ := fsnotify.NewWatcher()
	if watcher != nil {
		defer watcher.Close()
		events, overflows = watcher.Events, watcher.Errors
	}
	for {
		// Only inotify reports on sockets.
		watched := watcher != nil && runtime.GOOS == "linux"
		err := s.renew(ctx)
		if _, lost := errors.AsType[rivalError](err); lost {
			return fmt.Errorf("its state folder was deleted, and %w", err)
		}
		for _, dir := range []string{s.place.StateDir, s.place.dir(), filepath.Dir(s.place.socket())} {
			watched = watcher != nil && watcher.Add(dir) == nil && watched
		}
		var again <-chan time.Time
		if !watched || !s.intact() {
			again = time.After(time.Second)
		}
		if !awaitRemoval(ctx, events, overflows, again) {
			return nil
		}
		// Whoever is deleting a whole folder should get to finish first.
		time.Sleep(20 * pollPause)
	}
}

// awaitRemoval reports false if ctx ended first.
func awaitRemoval(ctx context.Context, events <-chan fsnotify.Event, overflows <-chan error, again <-chan time.Time) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-again:
		case <-overflows:
		case event := <-events:
			if !event.Has(fsnotify.Remove | fsnotify.Rename) {
				continue
			}
		}
		return true
	}
}

func (s *socket) intact() bool {
	lock, listener := s.held()
	return lock && listener
}

// held reports which of our files are still in their places.
func (s *socket) held() (lock, listener bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	locked, _ := s.lock.Stat()
	return isAt(locked, s.place.hostLock()), isAt(s.file, s.place.socket())
}

func isAt(file fs.FileInfo, path string) bool {
	found, err := os.Lstat(path)
	return err == nil && os.SameFile(file, found)
}

func (s *socket) renew(ctx context.Context) error {
	hasLock, hasListener := s.held()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !hasLock {
		if err := s.place.makeDirs(); err != nil {
			return err
		}
		lock, err := s.place.lockHost(ctx, s.foreground)
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.lock, lock = lock, s.lock
		s.mu.Unlock()
		_ = lock.Close()
		_, hasListener = s.held()
	}
	if hasListener {
		return nil
	}
	listener, file, err := s.place.listen()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener, s.file, listener = listener, file, s.listener
	return listener.Close()
}

// accept hands over connections until the socket is closed.
func (s *socket) accept(handle func(net.Conn)) {
	for listener, open := s.current(); open; listener, open = s.current() {
		conn, err := listener.Accept()
		if err == nil {
			handle(conn)
		} else if !errors.Is(err, net.ErrClosed) {
			time.Sleep(10 * pollPause) // We may be out of descriptors.
		}
	}
}

func (s *socket) current() (listener net.Listener, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listener, !s.closed
}

// close gives the place up. It follows the return of keep.
func (s *socket) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.file != nil && isAt(s.file, s.place.socket()) {
		_ = os.Remove(s.place.socket()) // The next host would do it too.
	}
	return errors.Join(s.listener.Close(), s.lock.Close())
}
