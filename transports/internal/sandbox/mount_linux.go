//go:build amd64 || arm64

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	devices = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom"
	// kernelSettings are in /proc, where root needs no capability to change them.
	kernelSettings = "/proc/sys /proc/sysrq-trigger /proc/irq /proc/bus /proc/fs /proc/acpi"
	inert          = unix.MS_NOSUID | unix.MS_NODEV
)

// A graft is one mount of the new root.
type graft struct {
	path string
	// tree is a detached copy of what is at that path outside; -1 for an empty folder.
	tree  int
	isDir bool
}

// scratch lists the temporary folders, which are in memory and go with the namespace.
func (l layout) scratch() []string {
	if slices.Contains(l.read, "/tmp") || slices.Contains(l.write, "/tmp") {
		return []string{"/dev/shm"}
	}
	return []string{"/tmp", "/dev/shm"}
}

// scaffolding lists the folders of /tmp that only lead to something. They are
// read-only like the root, or what is written beside a project there would be lost.
func (l layout) scaffolding() (folders []string) {
	allowed := slices.Concat(l.read, l.write)
	for _, path := range l.approaches() {
		isLink := slices.ContainsFunc(l.links, func(each link) bool { return each.path == path })
		if filepath.Dir(path) == "/tmp" && !withinAny(path, allowed) && !isLink {
			folders = append(folders, path)
		}
	}
	return folders
}

// mount gives the thread, which has a mount namespace of its own, a root that holds
// the layout and nothing else. What is not there cannot be connected to or chmodded,
// neither of which Landlock prevents everywhere.
func (l layout) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w. %s", err, namespaceRemedy)
	}
	grafts, err := l.cutGrafts()
	defer func() {
		for _, g := range grafts {
			_ = unix.Close(g.tree)
		}
	}()
	if err != nil {
		return err
	}
	// All else is done after this, where no link can lead outside.
	if err := enterEmptyRoot(l.temp); err != nil {
		return fmt.Errorf("making a root: %w", err)
	}
	slices.SortStableFunc(grafts, func(a, b graft) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, g := range grafts {
		if err := g.attach(); err != nil {
			return fmt.Errorf("mounting %s: %w", g.path, err)
		}
	}
	if err := l.furnish(); err != nil {
		return fmt.Errorf("furnishing the root: %w", err)
	}
	return nil
}

// makeHooks gives a repository the empty folder that git would, to be mounted on.
func (l layout) makeHooks() {
	for _, path := range l.guarded {
		if filepath.Base(path) == "hooks" && exists(filepath.Join(filepath.Dir(path), "objects")) {
			_ = os.Mkdir(path, 0o777) // As a rule it is there.
		}
	}
}

func (l layout) cutGrafts() (grafts []graft, err error) {
	add := func(path, source string, readOnly bool) {
		g, cutErr := cut(source, readOnly)
		if g.path = path; cutErr == nil {
			grafts = append(grafts, g)
		} else if err == nil {
			err = fmt.Errorf("mounting %s: %w", path, cutErr)
		}
	}
	for _, path := range slices.Concat(l.scratch(), l.scaffolding()) {
		grafts = append(grafts, graft{path, -1, true})
	}
	guarded := slices.DeleteFunc(slices.Clone(l.guarded), func(path string) bool { return !exists(path) })
	for _, path := range slices.Concat(l.write, l.pins(slices.Concat(guarded, l.hidden)), []string{l.home}) {
		add(path, path, false)
	}
	// A device is written to even on a read-only mount, but its mode is safe there.
	for _, path := range slices.Concat(l.read, guarded, strings.Fields(devices), []string{l.handouts}) {
		add(path, path, true)
	}
	for _, path := range l.hidden {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			grafts = append(grafts, graft{path, -1, true})
		} else {
			add(path, os.DevNull, true)
		}
	}
	return grafts, err
}

// openExactly fails if a link has come into the path since it was planned.
func openExactly(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func cut(path string, readOnly bool) (g graft, err error) {
	source, err := openExactly(path)
	if err != nil {
		return g, err
	}
	defer unix.Close(source)
	var stat unix.Stat_t
	if err := unix.Fstat(source, &stat); err != nil {
		return g, err
	}
	g = graft{path: path, isDir: stat.Mode&unix.S_IFMT == unix.S_IFDIR}
	if g.tree, err = unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE); err != nil || !readOnly {
		return g, err
	}
	if err = unix.MountSetattr(g.tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		_ = unix.Close(g.tree)
	}
	return g, err
}

func (g graft) attach() error {
	if g.isDir {
		if err := os.MkdirAll(g.path, 0o755); err != nil {
			return err
		}
	} else if !exists(g.path) {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(g.path), 0o755), unix.Mknod(g.path, unix.S_IFREG, 0)); err != nil {
			return err
		}
	}
	if g.tree < 0 {
		return unix.Mount("tmpfs", g.path, "tmpfs", inert, "mode=700")
	}
	return unix.MoveMount(g.tree, "", unix.AT_FDCWD, g.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// enterEmptyRoot mounts one on the folder. Its /proc shows a program only what that
// may trace, and so not the watchdog.
func enterEmptyRoot(at string) error {
	return inOrder(
		func() error { return unix.Mount("tmpfs", at, "tmpfs", inert, "mode=755") },
		func() error { return unix.Chdir(at) },
		func() error { return unix.Mkdir("proc", 0o555) },
		func() error { return unix.Mount("proc", "proc", "proc", inert|unix.MS_NOEXEC, "hidepid=ptraceable") },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return unix.Chdir("/") },
	)
}

// furnish adds the links and the rest of /dev, and makes the scaffolding read-only.
func (l layout) furnish() error {
	err := inOrder(
		func() error { return os.MkdirAll("/dev/pts", 0o755) },
		func() error {
			return unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666")
		},
		func() error { return os.MkdirAll(l.dir, 0o755) },
	)
	for _, each := range append([]link{
		{"/dev/fd", "/proc/self/fd"}, {"/dev/ptmx", "pts/ptmx"},
		{"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"},
	}, l.links...) {
		if !exists(each.path) {
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(each.path), 0o755), os.Symlink(each.target, each.path))
		}
	}
	for path := range strings.FieldsSeq(kernelSettings) {
		if exists(path) {
			err = cmp.Or(err, makeReadOnly(path))
		}
	}
	for _, path := range slices.Concat([]string{"/"}, l.scaffolding(), l.hidden) {
		err = cmp.Or(err, unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	}
	return err
}

// makeReadOnly mounts a path over itself.
func makeReadOnly(path string) error {
	g, err := cut(path, true)
	if err != nil {
		return err
	}
	return errors.Join(g.attach(), unix.Close(g.tree))
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
