package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
)

func TestZipHoldsFilesInOneFolder(t *testing.T) {
	packed, err := packZip("top", []file{{"docs/a.md", 0o644, []byte("text")}})
	check(t, err)
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	check(t, err)
	if data, err := fs.ReadFile(archive, "top/docs/a.md"); string(data) != "text" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for _, c := range []struct{ version, targets, want string }{
		{"", "linux-amd64", `version ""`},
		{"release/1", "linux-amd64", `version "release/1"`},
		{"v1 -X a=b", "linux-amd64", `version "v1 -X a=b"`},
		{"v1", "", "at least one target"},
		{"v1", "linux-amd64 linux/arm64", `target "linux/arm64"`},
	} {
		if err := run(c.version, t.TempDir(), "", strings.Fields(c.targets)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
