//go:build unix

package textfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

func TestSave(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(target, []byte("a\r\nb\nc\r\n"), 0o600), os.Chmod(target, 0o664), os.Symlink("target", link)); err != nil {
		t.Fatal(err)
	}
	file, err := textfile.Load(link, 100)
	if err != nil {
		t.Fatal(err)
	}
	if err := file.Splice(4, 5, "x\ny").Save(); err != nil {
		t.Fatal(err)
	}
	// This version was read before the last was saved.
	if err := file.Splice(0, 1, "stale").Save(); !errors.Is(err, textfile.ErrChanged) {
		t.Errorf("saving over another's change: got %v", err)
	}
	if got, _ := os.ReadFile(target); string(got) != "a\r\nb\nx\r\ny\r\n" {
		t.Errorf("the link's target holds %q", got)
	}
	if info, _ := os.Stat(target); info.Mode() != 0o664 {
		t.Errorf("its mode is %v", info.Mode())
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}

	if err := os.Chmod(target, 0o444); err != nil {
		t.Fatal(err)
	}
	if file, _ = textfile.Load(link, 100); file.Splice(0, 1, "z").Save() == nil {
		t.Error("a read-only file was replaced")
	}
}
