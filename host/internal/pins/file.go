package pins

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	version = 1
	// maxVariants is how many definitions of one tool are trusted. A server may
	// describe a tool differently to each workspace or kind of client.
	maxVariants = 16
	// maxViews is how many of those lists have their withheld tools noted at a time.
	maxViews = 16

	lockPatience = 5 * time.Second
)

// A file is one server's pins. Its tools are canonical.
type file struct {
	Version int `json:"version"`
	// Trusted holds each tool's definitions, oldest first. It is nil before the first list.
	Trusted map[string][]rawjson.Value `json:"trusted"`
	// Withheld holds the tools that wait for approval, by the view that last had them.
	Withheld map[string][]rawjson.Value `json:"withheld"`
}

func pathOf(stateDir, label string) string {
	return filepath.Join(stateDir, "pins", state.FileName(label)+".json")
}

func read(path string) (*file, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &file{Version: version}, nil
	} else if err != nil {
		return nil, err
	}
	var f file
	switch err := json.Unmarshal(data, &f); {
	case f.Version > version:
		return nil, fmt.Errorf("%s was written by a newer mcpherd", path)
	case err != nil || f.Trusted == nil:
		return nil, fmt.Errorf("%s is damaged; delete it to trust the server's next list", path)
	}
	for _, lists := range []map[string][]rawjson.Value{f.Trusted, f.Withheld} {
		for _, tools := range lists {
			for i, tool := range tools {
				tools[i] = canonical(tool)
			}
		}
	}
	return &f, nil
}

// update applies edit, which reports whether it has changed anything. Only then is
// the lock taken, and edit applied again to what is there by that time.
func update(path string, edit func(*file) bool) error {
	if f, err := read(path); err != nil || !edit(f) {
		return err
	}
	if err := state.MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	defer lock.Close()

	f, err := read(path)
	if err != nil || !edit(f) {
		return err
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f); err != nil {
		return err
	}
	return state.WriteFile(path, data.Bytes())
}

func (f *file) trusts(tool rawjson.Value) bool { return has(f.Trusted[nameOf(tool)], tool) }

func (f *file) trust(tool rawjson.Value) {
	if name := nameOf(tool); !f.trusts(tool) {
		variants := f.Trusted[name]
		f.Trusted[name] = append(variants[max(0, len(variants)-maxVariants+1):], tool)
	}
}

// note trusts the first list, and of a later one notes what is not trusted and
// could be called. A list that comes again only adds to the view's notes. It reports
// whether that has changed the file.
func (f *file) note(view string, again bool, tools []rawjson.Value, allows func(name string) bool) bool {
	if f.Trusted == nil {
		f.Trusted = map[string][]rawjson.Value{}
		for _, tool := range tools {
			f.trust(tool)
		}
		return true
	}
	withheld := slices.DeleteFunc(slices.Clone(tools), func(tool rawjson.Value) bool { return f.trusts(tool) || !allows(nameOf(tool)) })
	if noted := f.Withheld[view]; again && noted == nil && len(f.Withheld) >= maxViews {
		return false // The views would push each other out without end.
	} else if again {
		withheld = slices.Concat(noted, slices.DeleteFunc(withheld, func(tool rawjson.Value) bool { return has(noted, tool) }))
	}
	if slices.EqualFunc(withheld, f.Withheld[view], same) {
		return false
	}
	views := map[string][]rawjson.Value{view: withheld}
	for other, tools := range f.Withheld {
		if other != view && len(views) < maxViews {
			views[other] = tools
		}
	}
	f.Withheld = views
	f.tidy()
	return true
}

// tidy drops from the withheld tools those that are trusted.
func (f *file) tidy() {
	for view, tools := range f.Withheld {
		if f.Withheld[view] = slices.DeleteFunc(tools, f.trusts); len(f.Withheld[view]) == 0 {
			delete(f.Withheld, view)
		}
	}
}

// A Change is host.ToolChange, which documents it.
type Change struct {
	Tool     string
	Old, New json.RawMessage
}

// Pending returns the changes that wait for approval, by name.
func Pending(stateDir, label string) (changes []Change, err error) {
	f, err := read(pathOf(stateDir, label))
	if err != nil {
		return nil, err
	}
	byName := map[string][]rawjson.Value{}
	for _, view := range slices.Sorted(maps.Keys(f.Withheld)) {
		for _, tool := range f.Withheld[view] {
			if name := nameOf(tool); !has(byName[name], tool) {
				byName[name] = append(byName[name], tool)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, tool := range byName[name] {
			change := Change{Tool: name, New: json.RawMessage(tool)}
			if variants := f.Trusted[name]; len(variants) > 0 {
				change.Old = json.RawMessage(variants[len(variants)-1])
			}
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// Approve trusts exactly these definitions, and none that has come since they were read.
func Approve(stateDir, label string, changes []Change) error {
	return update(pathOf(stateDir, label), func(f *file) bool {
		if f.Trusted == nil {
			return false // The pins were deleted meanwhile, and the next list is a first.
		}
		for _, change := range changes {
			f.trust(canonical(rawjson.Value(change.New)))
		}
		f.tidy()
		return true
	})
}
