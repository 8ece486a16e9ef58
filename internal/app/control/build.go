package control

import (
	"os"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/version"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A Build tells one mcpherd binary from another.
type Build struct {
	Version  string    `json:"version"`
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// thisBuild describes the running program, even if its file has been replaced.
func thisBuild() Build {
	build := Build{Version: version.String()}
	build.Path, _ = os.Executable()
	if self, err := proc.Self(); err == nil {
		if info, err := os.Stat(self); err == nil {
			build.Size, build.Modified = info.Size(), info.ModTime()
		}
	}
	return build
}

// supersedes reports whether b, which has just been started, is an upgrade of old.
// At one path any change counts, since packages may give every file the same date.
// Of two installed copies the newer wins, so they cannot keep replacing each
// other's host.
func (b Build) supersedes(old Build) bool {
	differs := b.Version != old.Version || b.Size != old.Size
	if b.Path == old.Path {
		return differs || !b.Modified.Equal(old.Modified)
	}
	return differs && b.Modified.After(old.Modified)
}
