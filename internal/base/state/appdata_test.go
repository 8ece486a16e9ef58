package state

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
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
	const redirected = "AppData/Local/Packages/Claude_abc/LocalCache/Local/mcpherd"
	fill(t, home, redirected+"/ledger/k-m/record.json", "AppData/Local/Packages/Other/LocalCache/x")
	if got := appDataDirsIn(home); !slices.Equal(got, []string{appDataDirIn(home), filepath.Join(home, redirected)}) {
		t.Errorf("got %q", got)
	}
}
