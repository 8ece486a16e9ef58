// Package control is the private socket of the shared host: where it is, how a
// command reaches or starts the host behind it, and what they say to each other.
//
// A connection opens with one line of JSON each way, a [Request] and a [Reply].
// After an accepted [Connect] it carries MCP.
package control

import (
	"path/filepath"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

// A Place is where the one shared host of a configuration file and a state
// folder is to be found.
type Place struct {
	StateDir string
	Config   string
	// name is the same for every way to their folders.
	name string
}

// Locate returns the place for a configuration file, which need not exist.
func Locate(config string) (Place, error) {
	dir, err := state.DefaultDir()
	if err != nil {
		return Place{}, err
	}
	if config, err = filepath.Abs(config); err != nil {
		return Place{}, err
	}
	if err := state.MakeDir(dir); err != nil {
		return Place{}, err
	}
	// The file itself may be a link that each change points elsewhere, as with Nix.
	name := state.Hash(resolved(dir), resolved(filepath.Dir(config)), filepath.Base(config))[:16]
	p := Place{StateDir: dir, Config: config, name: name}
	return p, p.makeDirs()
}

func (p Place) makeDirs() error {
	if err := state.MakeDir(p.StateDir); err != nil {
		return err
	}
	return state.MakeDir(p.dir())
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func (p Place) dir() string { return filepath.Join(p.StateDir, "hosts") }

// LogPath returns the log of a host that was started on demand.
func (p Place) LogPath() string { return filepath.Join(p.dir(), p.name+".log") }

// hostLock is held by the host for as long as it lives.
func (p Place) hostLock() string { return filepath.Join(p.dir(), p.name+".lock") }

// startLock is held by whoever is starting a host, or replacing one.
func (p Place) startLock() string { return filepath.Join(p.dir(), p.name+".start") }
