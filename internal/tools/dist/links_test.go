package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/mcpherd/mcpherd/internal/test/manual"
)

const checkout = "../../.."

func TestLinksWorkInTheRepositoryAndInTheArchive(t *testing.T) {
	repository := os.DirFS(checkout)
	files, err := manualFiles(repository)
	check(t, err)
	packed, err := packZip("", files)
	check(t, err)
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	check(t, err)
	for place, root := range map[string]fs.FS{"repository": repository, "archive": archive} {
		for _, link := range brokenLinks(t, root) {
			t.Errorf("broken in the %s: %s", place, link)
		}
	}
}

func TestBrokenLinksOfEveryKindAreFound(t *testing.T) {
	got := brokenLinks(t, fstest.MapFS{
		"README.md": {Data: []byte("# Top\n[a](docs/a.md#the-run-command) [b](#top) [c](docs) [d](https://example.com/x) `f[0](code)`\n" +
			"[e](gone.md \"title\") ![f](gone.png) [g](#gone) <img src=\"gone.svg\">\n[h]: gone.txt\n")},
		"docs/a.md": {Data: []byte("## The `run` command\n[i](../README.md#comment) [j](../../above)\n```sh\n# comment\n```\n[k](#comment)\n")},
	})
	want := []string{
		"README.md: gone.md", "README.md: gone.png", "README.md: #gone", "README.md: gone.svg", "README.md: gone.txt",
		"docs/a.md: ../README.md#comment", "docs/a.md: ../../above", "docs/a.md: #comment",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func brokenLinks(t *testing.T, root fs.FS) (broken []string) {
	t.Helper()
	pages, err := manual.ReadAll(root)
	check(t, err)
	for _, page := range pages {
		for _, link := range manual.Links(page.Prose()) {
			if _, err := page.Follow(link); err != nil {
				broken = append(broken, page.Name+": "+link)
			}
		}
	}
	return broken
}
