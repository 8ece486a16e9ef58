package control

import (
	"errors"
	"net"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// A socket is a listener that is opened again if its file is deleted, as happens
// in /tmp. Without that, a host would keep its place and never be reached.
type socket struct {
	place Place
	// watcher is nil where there is no file, or no way to watch it.
	watcher *fsnotify.Watcher

	mu       sync.Mutex
	listener net.Listener
	closed   bool
}

func newSocket(place Place, listener net.Listener) *socket {
	s := &socket{place: place, listener: listener}
	if _, isFile := listener.(*net.UnixListener); isFile {
		s.watcher, _ = fsnotify.NewWatcher()
	}
	if s.watcher != nil {
		s.renew()
		go s.watch()
	}
	return s
}

func (s *socket) watch() {
	for {
		select {
		case <-s.watcher.Errors: // Events were lost, so look.
		case event, open := <-s.watcher.Events:
			if !open {
				return
			}
			if !event.Has(fsnotify.Remove | fsnotify.Rename) {
				continue
			}
		}
		// Whoever is deleting a whole folder should get to finish first.
		time.Sleep(20 * pollPause)
		s.renew()
	}
}

// renew also sets the watch, which is lost if the whole folder is deleted.
func (s *socket) renew() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.place.socketDeleted() {
		if fresh, err := s.place.listen(); err == nil {
			s.listener.(*net.UnixListener).SetUnlinkOnClose(false)
			_ = s.listener.Close()
			s.listener = fresh
		}
	}
	_ = s.watcher.Add(filepath.Dir(s.place.socket()))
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

func (s *socket) close() {
	s.mu.Lock()
	s.closed = true
	_ = s.listener.Close()
	s.mu.Unlock()
	if s.watcher != nil {
		_ = s.watcher.Close()
	}
}
