package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/process/container"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/reserve"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	sweepLock = "sweep.lock"
	// unknownServer stands for the name in a record that cannot be read.
	unknownServer = "unknown"
	// stopMargin is what a stop may take beyond its grace: the second that
	// follows the end of stdin, and some slack.
	stopMargin = 2 * time.Second
	// An entry with no record is being written or removed, unless it is this old.
	unfinishedAge = time.Minute
	// An entry from another pid namespace or sandbox is dropped at this age.
	foreignAge = 30 * 24 * time.Hour
	pollPause  = 10 * time.Millisecond
)

// ErrUnreadable means that part of the ledger could not be read. It is left as it is.
var ErrUnreadable = errors.New("the ledger could not be read")

// A Finding is what a sweep found in one dead host's entry.
type Finding struct {
	Server     string
	Processes  []proc.Process
	Containers []container.ID
	// Err says why the entry was left, or why processes remain.
	Err error
}

// MayStillRun reports whether processes that the entry names are, or may be, running.
func (f Finding) MayStillRun() bool {
	return errors.Is(f.Err, shared.ErrSurvivors) || errors.Is(f.Err, proc.ErrUnreadable)
}

// Unfinished reports whether the sweep tried and failed, so that another is due.
func (f Finding) Unfinished() bool {
	return f.MayStillRun() || errors.Is(f.Err, ErrUnreadable) || errors.Is(f.Err, proc.ErrRestless) || errors.Is(f.Err, container.ErrNotRemoved)
}

// Reap clears what dead hosts left behind, or with dryRun only lists it.
func (l *Ledger) Reap(ctx context.Context, dryRun bool) []Finding {
	return l.reapAll(ctx, "", dryRun)
}

// AwaitPredecessors returns once earlier starts with this key are out of the
// way: cleared if their host is dead, or finished if it is stopping them.
func (l *Ledger) AwaitPredecessors(ctx context.Context, key string) []Finding {
	dirs, _ := l.entries(key + "-") // The sweep below reports a failure.
	for _, dir := range dirs {
		if e, err := read(dir); err == nil && e.stopping() {
			limit, cancel := context.WithTimeout(ctx, e.StopGrace+2*stopMargin)
			for limit.Err() == nil && e.stopping() && e.owned() {
				time.Sleep(pollPause)
			}
			cancel()
		}
	}
	return l.reapAll(ctx, key+"-", false)
}

// entries lists the folders whose names have the prefix.
func (l *Ledger) entries(prefix string) (dirs []string, _ error) {
	for _, parent := range append([]string{l.dir}, l.former...) {
		entries, err := reserve.Use(func() ([]os.DirEntry, error) { return os.ReadDir(parent) })
		// A ledger that was deleted is an empty one.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && parent == l.dir {
			return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
		for _, entry := range entries {
			if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
				dirs = append(dirs, filepath.Join(parent, entry.Name()))
			}
		}
	}
	return dirs, nil
}

func (l *Ledger) reapAll(ctx context.Context, prefix string, dryRun bool) []Finding {
	dirs, err := l.entries(prefix)
	if err != nil {
		return []Finding{{Server: unknownServer, Err: err}}
	}
	findings := make([]Finding, len(dirs))
	var group sync.WaitGroup
	for i, dir := range dirs {
		if _, own := l.own.Load(filepath.Base(dir)); !own {
			group.Go(func() { findings[i] = reap(ctx, dir, dryRun) })
		}
	}
	group.Wait()
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Err == nil && len(f.Processes)+len(f.Containers) == 0 })
}

func reap(ctx context.Context, dir string, dryRun bool) Finding {
	discard := func() {
		if !dryRun {
			remove(dir, func() {})
		}
	}
	// A host locks before it writes a record, and only a dead one's is final.
	if !hasRecord(dir) {
		if olderThan(dir, unfinishedAge) {
			discard()
		}
		return Finding{}
	}
	dead, lockErr := hostIsDead(dir)
	e, err := read(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist), !dead && lockErr == nil:
		return Finding{}
	case err != nil:
		return Finding{Server: unknownServer, Err: fmt.Errorf("%w: %w", ErrUnreadable, err)}
	}

	found := Finding{Server: e.Server}
	boot, namespace, realmErr := proc.Realm()
	// A sandbox may hide the boot from its host, or from us. That proves no reboot.
	rebooted := e.Boot != "" && boot != "" && e.Boot != boot
	switch {
	case realmErr != nil:
		found.Err = realmErr
	case e.Version > formatVersion:
		found.Err = fmt.Errorf("%s is from a newer mcpherd, and was left alone", dir)
	case rebooted && dryRun:
		found.Containers, found.Err = e.Containers(ctx)
	case rebooted:
		found.Containers, found.Err = e.removeContainers(ctx)
		if found.Err == nil {
			discard()
		}
	case lockErr != nil && !errors.Is(lockErr, fs.ErrNotExist):
		found.Err = fmt.Errorf("%w: %w", ErrUnreadable, lockErr)
	case lockErr != nil:
		found.Err = fmt.Errorf("%s was left alone, as its host may be alive: %w", dir, lockErr)
	case e.Version > 0 && (e.Namespace != namespace || e.Boot != boot):
		if olderThan(dir, foreignAge) {
			discard()
			break
		}
		found.Err = fmt.Errorf("%s is from another pid namespace or sandbox, and was left alone", dir)
	case dryRun:
		found.Err = e.list(ctx, &found)
	default:
		found.Err = e.clear(ctx, &found)
	}
	return found
}

// read loads an entry. One with a damaged record has version 0 and only its
// marker, which is in the folder's name and is proof enough by itself.
func read(dir string) (*Entry, error) {
	data, err := readFile(dir, recordFile)
	if err != nil {
		return nil, err
	}
	e := &Entry{Dir: dir}
	_, e.Marker, _ = strings.Cut(filepath.Base(dir), "-")
	if err := json.Unmarshal(data, &e.Record); e.Version < 1 || err != nil && e.Version <= formatVersion {
		e.Record = Record{Server: unknownServer, StopGrace: stopMargin}
	}
	return e, nil
}

func hasRecord(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, recordFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// hostIsDead probes with a shared lock, so that two sweeps do not take each other
// for the host. It creates no file: a new one would be free while the host lives.
func hostIsDead(dir string) (bool, error) {
	lock := flock.New(filepath.Join(dir, ownerLock), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	return reserve.Use(lock.TryRLock)
}

func (e *Entry) owned() bool {
	dead, err := hostIsDead(e.Dir)
	return !dead && err == nil
}

func (e *Entry) stopping() bool {
	_, err := os.Stat(filepath.Join(e.Dir, stoppingFile))
	return err == nil
}

// list notes in found what [Entry.clear] would end.
func (e *Entry) list(ctx context.Context, found *Finding) error {
	tree, err := e.Tree()
	if err != nil || !hasRecord(e.Dir) {
		return err
	}
	var findErr error
	found.Processes, _, findErr = tree.Find()
	found.Containers, err = e.Containers(ctx)
	return errors.Join(findErr, err)
}

// clear ends the entry's processes and container, notes them in found, and removes it.
func (e *Entry) clear(ctx context.Context, found *Finding) error {
	lock := flock.New(filepath.Join(e.Dir, sweepLock))
	unlock := func() { _ = lock.Close() }
	defer unlock()
	if _, err := reserve.Use(func() (bool, error) { return lock.TryLockContext(ctx, pollPause) }); errors.Is(err, fs.ErrNotExist) {
		return nil // Another sweep has finished it.
	} else if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrUnreadable, err))
	}

	if e.Plugin.Alive() {
		// The plugin has seen its host die, and is giving the server its grace.
		e.Plugin.Signal(proc.Continue)
		limit, cancel := context.WithTimeout(ctx, e.StopGrace+stopMargin)
		defer cancel()
		e.Plugin.Wait(limit)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	tree, err := e.Tree()
	if err != nil {
		return err
	}
	if !hasRecord(e.Dir) {
		// Another sweep has finished it, and with the notes went what to spare.
		remove(e.Dir, unlock)
		return nil
	}
	found.Containers, err = e.Sweep(proc.Sweep{Tree: tree, Report: func(_ proc.Signal, signalled []proc.Process) {
		for _, p := range signalled {
			if !slices.Contains(proc.IDs(found.Processes), p.ID) {
				found.Processes = append(found.Processes, p)
			}
		}
	}})
	if err == nil {
		remove(e.Dir, unlock)
	}
	return err
}

func olderThan(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > age
}
