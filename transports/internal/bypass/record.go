package bypass

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

const (
	recordVersion = 1
	recordSuffix  = ".json"
	// suspectFor is how long the launcher takes over after a doubt or a failed first start.
	suspectFor = time.Hour
)

// A choice is what a launcher would run. With no Bin, it must do that itself.
type choice struct {
	Release Release `json:"release"`
	// Bin is the link as the launcher finds it, since a program may look at the
	// name by which it was called.
	Bin string `json:"bin"`
	Dir string `json:"dir"`
	// Env is what the launcher sets, and Path what it puts before PATH.
	Env  environ.Env `json:"env"`
	Path string      `json:"path"`
	// Moves says that a new release in the registry would change the choice.
	Moves bool `json:"moves"`
	// Files are those that the choice depends on, beside the launcher's inputs.
	Files []string `json:"files"`
	// Lock is the [runningLock] of the copy.
	Lock string `json:"lock"`
}

// A record is a choice as it is kept. Its file has the time of its last use.
type record struct {
	Version int `json:"version"`
	choice
	// Stamp is that of the launcher's inputs and of Files, when the choice was made.
	Stamp string `json:"stamp"`
	standing
}

// A standing is what the starts of a package have shown. Zero is nothing yet.
type standing struct {
	// Trusted says that the package needs no launcher to start.
	Trusted bool `json:"trusted,omitempty"`
	// Failed is when the answer was in doubt, or the first start failed.
	Failed time.Time `json:"failed,omitzero"`
	// Hung says that the first start kept its caller waiting, and so is not tried again.
	Hung bool `json:"hung,omitempty"`
}

// suspect says that the launcher is to run.
func (s standing) suspect() bool { return !s.Trusted && (s.Hung || within(s.Failed, suspectFor)) }

// within is false of a time to come, which a clock that was set back leaves.
func within(then time.Time, limit time.Duration) bool {
	age := time.Since(then)
	return age >= 0 && age < limit
}

func changedWithin(path string, limit time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && within(info.ModTime(), limit)
}

// readRecord takes a file that is damaged, or of another version, for none.
func readRecord(path string) (r record, ok bool) {
	data, err := os.ReadFile(path)
	return r, err == nil && json.Unmarshal(data, &r) == nil && r.Version == recordVersion
}

func (r record) write(path string) error {
	r.Version = recordVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return state.WriteDisposable(path, data)
}

// stamp changes when one of the files or folders comes, goes or changes. An .npmrc
// also changes with the variables that it names.
func stamp(env environ.Env, paths ...string) string {
	var parts []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		parts = append(parts, path, fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano()))
		if strings.HasSuffix(path, "npmrc") && info.Mode().IsRegular() {
			text, _ := os.ReadFile(path)
			parts = append(parts, os.Expand(string(text), func(name string) string { return env.Get(strings.TrimSuffix(name, "?")) }))
		}
	}
	return state.Hash(parts...)
}

// upwards lists the names in dir, and in each folder above it.
func upwards(dir string, names ...string) []string {
	var paths []string
	for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
