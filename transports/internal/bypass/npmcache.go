package bypass

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// npx upgrades a package in place, under whoever runs it. A release that is fetched
// meanwhile therefore goes into a side cache in the package's folder, which shares
// the downloads of the user's cache. Both so know of the same latest release, and
// npm accepts whichever has it installed.
const (
	sidePattern = "side-*"
	// newestLink leads to the side cache that was completed last.
	newestLink = "newest"
	// usersLink leads to the user's cache, wherever npm's settings put it.
	usersLink = "npm-cache"
)

// An npmCache is the folder of a side cache, or else "" for the user's.
type npmCache string

func (c npmCache) variables() []string {
	// The notifier would ask the registry for npm itself, and a script would print into the answer.
	variables := []string{"npm_config_update_notifier=false", "npm_config_foreground_scripts=false"}
	if c != "" {
		variables = append(variables, "npm_config_cache="+string(c))
	}
	return variables
}

// caches lists those that may have the package, the likeliest first.
func (n *npm) caches() []npmCache {
	if newest, err := os.Readlink(n.path(newestLink)); err == nil {
		return []npmCache{npmCache(newest), ""}
	}
	return []npmCache{""}
}

func (n *npm) lockOf(cache npmCache) string {
	if cache == "" {
		return n.path(runningLock)
	}
	return filepath.Join(string(cache), runningLock)
}

// usersCache learns the place from an answer about it, and else recalls it.
func (n *npm) usersCache(a answer, cache npmCache) (string, error) {
	if cache != "" {
		return os.Readlink(n.path(usersLink))
	}
	place := a.given.Get("npm_config_cache")
	return place, relink(n.path(usersLink), place)
}

// installInPlace installs as npx would, unless a server runs from that place.
func (n *npm) installInPlace(ctx context.Context, release Release) (choice, error) {
	running := flock.New(n.lockOf(""))
	defer running.Close()
	if unused, _ := running.TryLock(); !unused && !n.confined() {
		return n.installAside(ctx, release)
	}
	return n.installInto(ctx, "", release)
}

func (n *npm) installAside(ctx context.Context, release Release) (choice, error) {
	return n.addSide(func(side npmCache) (choice, error) {
		if err := n.shareDownloads(side); err != nil {
			return choice{}, err
		}
		return n.installInto(ctx, side, release)
	})
}

// installApart is installAside, but leaves no trace in the user's cache if it fails.
func (n *npm) installApart(ctx context.Context, release Release) (choice, error) {
	return n.addSide(func(side npmCache) (choice, error) {
		if _, err := n.installInto(ctx, side, release); err != nil {
			return choice{}, err
		}
		if err := n.shareDownloads(side); err != nil {
			return choice{}, err
		}
		chosen, _, err := n.look(ctx, []npmCache{side})
		return chosen, err
	})
}

func (n *npm) addSide(fill func(npmCache) (choice, error)) (choice, error) {
	side, err := os.MkdirTemp(n.folder(), sidePattern)
	if err != nil {
		return choice{}, err
	}
	running := flock.New(n.lockOf(npmCache(side)))
	defer running.Close()
	var chosen choice
	if err = running.RLock(); err == nil {
		chosen, err = fill(npmCache(side))
	}
	if err != nil {
		_ = os.RemoveAll(side) // Or else the next refresh does.
		return choice{}, err
	}
	return chosen, relink(n.path(newestLink), side)
}

func (n *npm) shareDownloads(side npmCache) error {
	downloads := filepath.Join(string(side), "_cacache")
	return errors.Join(os.RemoveAll(downloads), os.Symlink(n.path(usersLink, "_cacache"), downloads))
}

// views makes caches for one run, which have the installs of [npm.caches] but not their downloads.
func (n *npm) views() (views []npmCache, err error) {
	for _, cache := range n.caches() {
		view, err := os.MkdirTemp(n.TempDir, "view")
		if err == nil {
			err = os.Symlink(filepath.Join(cmp.Or(string(cache), n.path(usersLink)), "_npx"), filepath.Join(view, "_npx"))
		}
		if err != nil {
			return nil, err
		}
		views = append(views, npmCache(view))
	}
	return views, nil
}

// pruneSides removes the side caches that are superseded, and that no server runs from.
func (n *npm) pruneSides() {
	for _, folder := range matching(n.folder(), sidePattern) {
		side := npmCache(folder)
		running := flock.New(n.lockOf(side))
		if unused, _ := running.TryLock(); unused && side != n.caches()[0] {
			_ = os.RemoveAll(string(side))
		}
		_ = running.Close()
	}
}

func relink(link, target string) error {
	if present, err := os.Readlink(link); err == nil && present == target {
		return nil
	}
	_ = os.Remove(link)
	return os.Symlink(target, link)
}
