package bypass

import (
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
	if unused, _ := running.TryLock(); !unused {
		return n.installAside(ctx, release)
	}
	return n.installInto(ctx, "", release)
}

func (n *npm) installAside(ctx context.Context, release Release) (choice, error) {
	side, err := os.MkdirTemp(n.folder(), sidePattern)
	if err != nil {
		return choice{}, err
	}
	running := flock.New(n.lockOf(npmCache(side)))
	defer running.Close()
	var chosen choice
	err = errors.Join(running.RLock(), os.Symlink(n.path(usersLink, "_cacache"), filepath.Join(side, "_cacache")))
	if err == nil {
		chosen, err = n.installInto(ctx, npmCache(side), release)
	}
	if err != nil {
		_ = os.RemoveAll(side) // Or else the next refresh does.
		return choice{}, err
	}
	return chosen, relink(n.path(newestLink), side)
}

// prune removes the side caches that are superseded, and that no server runs from.
func (n *npm) prune() {
	entries, _ := os.ReadDir(n.folder())
	for _, entry := range entries {
		side := npmCache(n.path(entry.Name()))
		if isSide, _ := filepath.Match(sidePattern, entry.Name()); !isSide {
			continue
		}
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
