//go:build linux

package compat

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// A format is one kind of stored file.
type format struct {
	// write has the binary store it, and returns the files and folders to keep.
	// It runs only to record a release.
	write func(*machine) []string
	// open fails unless what was stored is put to use.
	open func(*machine)
}

func TestStoredFilesOpen(t *testing.T) {
	t.Parallel()
	// One at a time, since some share an address.
	for name, format := range formats {
		file := name + ".txtar"
		if *record != "" {
			t.Run("record "+name, func(t *testing.T) {
				m := newMachine(t)
				writeBaseline(t, file, m.pack(format.write(m)))
			})
		}
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.unpack(readFile(t, baseline, file))
			format.open(m)
		})
	}
}

// pack keeps files as they are, but for what [machine.particulars] lists.
func (m *machine) pack(roots []string) string {
	var archive txtar.Archive
	for _, root := range roots {
		err := fs.WalkDir(os.DirFS(m.Dir), root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(readFile(m.t, m.Dir, name))})
			}
			return err
		})
		if err != nil {
			m.t.Fatal(err)
		}
	}
	// What is unpacked is then from before the last boot.
	boot := strings.TrimSpace(readFile(m.t, "/proc/sys/kernel/random/boot_id"))
	text := strings.ReplaceAll(string(txtar.Format(&archive)), boot, "00000000-0000-4000-8000-000000000000")
	for placeholder, value := range m.particulars() {
		text = strings.ReplaceAll(text, value, placeholder)
	}
	return text
}

func (m *machine) unpack(text string) {
	for placeholder, value := range m.particulars() {
		text = strings.ReplaceAll(text, placeholder, value)
	}
	for _, file := range txtar.Parse([]byte(text)).Files {
		m.Write(file.Name, string(file.Data))
	}
}

// particulars are what differs from one scratch folder to the next.
func (m *machine) particulars() map[string]string {
	return map[string]string{"<DIR>": m.Dir, "<CLIENT-FILE>": releasedHash(filepath.Join(m.Dir, clientFile))[:12]}
}

// releasedHash is how a release names a file after a text. It is spelled out, so
// that a change to the product's own function shows.
func releasedHash(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d:%s", len(text), text)))
}
