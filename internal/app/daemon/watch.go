package daemon

import (
	"context"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
)

// A fileWatch says when a file may have changed. It looks at folders, since editors
// replace a file rather than write to it.
type fileWatch struct {
	path    string
	changes chan struct{}
	// watcher is nil if the system has none to give.
	watcher *fsnotify.Watcher
	// names are the entries whose events matter.
	names atomic.Pointer[[]string]
}

// watchFile watches until ctx ends. After an error the watch is silent, but can be renewed.
func watchFile(ctx context.Context, path string) (*fileWatch, error) {
	w := &fileWatch{path: path, changes: make(chan struct{}, 1)}
	var err error
	if w.watcher, err = fsnotify.NewWatcher(); err != nil {
		return w, err
	}
	err = w.renew()
	go w.report(ctx)
	return w, err
}

// renew follows a link that points elsewhere now, and a folder that was made again.
func (w *fileWatch) renew() error {
	if w.watcher == nil {
		return nil
	}
	dir := filepath.Dir(w.path)
	names := []string{filepath.Base(w.path), filepath.Base(dir), "..data"} // That is the link which Kubernetes swaps.
	if target, err := filepath.EvalSymlinks(w.path); err == nil && w.watcher.Add(filepath.Dir(target)) == nil {
		names = append(names, filepath.Base(target))
	}
	w.names.Store(&names)
	return w.watcher.Add(dir)
}

func (w *fileWatch) report(ctx context.Context) {
	defer w.watcher.Close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.watcher.Errors: // Events were lost, so look.
		case event := <-w.watcher.Events:
			if !slices.Contains(*w.names.Load(), filepath.Base(event.Name)) {
				continue
			}
		}
		select {
		case w.changes <- struct{}{}:
		default:
		}
	}
}
