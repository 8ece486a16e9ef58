package state

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
	"time"
)

func fill(t *testing.T, dir string, names ...string) {
	t.Helper()
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
}

func TestStateInAppDataIsCopiedOnceAndLeftAsItIs(t *testing.T) {
	home := t.TempDir()
	kept, running := []string{"logins/a.json", "installs/x/record.json", "listener-token"}, []string{"ledger/k-m/record.json", "hosts/h.log", "logins/a.lock"}
	fill(t, appDataDirIn(home), slices.Concat(kept, running)...)
	dir := leaveAppData(home)
	if dir != dirIn(home) {
		t.Fatalf("got %s", dir)
	}
	for _, name := range slices.Concat(kept, running) {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		if (string(data) == name) != slices.Contains(kept, name) || !exists(filepath.Join(appDataDirIn(home), name)) {
			t.Errorf("%s was copied as %q, or is gone from AppData", name, data)
		}
	}
	login := filepath.Join(dir, kept[0])
	if err := os.Remove(login); err != nil || leaveAppData(home) != dir || exists(login) {
		t.Errorf("a deleted login came back: %v", err)
	}
}

func TestStateThatCannotBeCopiedStaysInUse(t *testing.T) {
	home := t.TempDir()
	fill(t, home, "AppData/Local/mcpherd/listener-token", ".local")
	if dir := leaveAppData(home); dir != appDataDirIn(home) {
		t.Errorf("got %s", dir)
	}
}

func TestFoldersThatAPackageRedirectedAreFound(t *testing.T) {
	home := filepath.Join(t.TempDir(), "[me]")
	fill(t, home, redirected+"/ledger/k-m/record.json", "AppData/Local/Packages/Other/LocalCache/x")
	if got := appDataDirsIn(home); !slices.Equal(got, []string{appDataDirIn(home), filepath.Join(home, redirected)}) {
		t.Errorf("got %q", got)
	}
}

const redirected = "AppData/Local/Packages/Claude_abc/LocalCache/Local/mcpherd"

func TestOfWhatPackagesRedirectedTheNewestIsCopied(t *testing.T) {
	home := t.TempDir()
	plain, packaged := appDataDirIn(home), filepath.Join(home, redirected)
	// Each file holds the name of its folder.
	put := func(dir, name string, age time.Duration) {
		path, then := filepath.Join(dir, name), time.Now().Add(-age)
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, []byte(dir), 0o600), os.Chtimes(path, then, then)); err != nil {
			t.Fatal(err)
		}
	}
	put(plain, "refreshed", time.Hour)
	put(packaged, "refreshed", 0)
	put(plain, "renewed", 0)
	put(packaged, "renewed", time.Hour)
	put(packaged, "only", time.Hour)
	dir := leaveAppData(home)
	for name, want := range map[string]string{"refreshed": packaged, "renewed": plain, "only": packaged} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%s is from %q (%v), want %s", name, got, err, want)
		}
	}
}

func TestAFileThatVanishesDoesNotHoldUpTheCopy(t *testing.T) {
	home := t.TempDir()
	fill(t, appDataDirIn(home), "listener-token")
	// Like an older host's temporary file, it is listed and then not found.
	if err := os.Symlink("gone", filepath.Join(appDataDirIn(home), ".tmp-1")); err != nil {
		t.Skip(err)
	}
	if dir := leaveAppData(home); dir != dirIn(home) || !exists(TokenPath(dir)) {
		t.Errorf("got %s", dir)
	}
}
