package secrets_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/secrets"
)

func withoutKeyring(t *testing.T) (stateDir string) {
	t.Setenv(secrets.KeyringVariable, "off")
	return t.TempDir()
}

func set(t *testing.T, stateDir, name, value string) (undo func() error) {
	t.Helper()
	undo, err := secrets.New(stateDir).Set(t.Context(), map[string]string{name: value})
	if err != nil {
		t.Error(err)
	}
	return undo
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func storeFile(t *testing.T, stateDir string) (path, text string) {
	t.Helper()
	path = filepath.Join(stateDir, "secrets", "store.json")
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(data)
}

func TestAReaderSeesEachChange(t *testing.T) {
	dir := withoutKeyring(t)
	reader := secrets.New(dir)
	if _, err := reader.Get(t.Context(), "a"); !errors.Is(err, secrets.ErrNotSet) || reader.Version("a") != "" {
		t.Errorf("got %v", err)
	}
	set(t, dir, "a", "first-s3cr3t")
	first := reader.Version("a")
	set(t, dir, "a", "first-s3cr3t")
	set(t, dir, "b", "other")
	if first == "" || reader.Version("a") != first {
		t.Error("the version changed though the value did not")
	}
	undo := set(t, dir, "a", "second-s3cr3t")
	if got, err := reader.Get(t.Context(), "a"); got != "second-s3cr3t" || reader.Version("a") == first {
		t.Errorf("got %q, %v", got, err)
	}
	if _, text := storeFile(t, dir); strings.Contains(text, "s3cr3t") || reader.KeyFile() == "" {
		t.Errorf("the file is\n%s", text)
	}
	if err := errors.Join(undo(), set(t, dir, "c", "new")()); err != nil || reader.Version("a") != first || reader.Version("c") != "" {
		t.Errorf("a change was not taken back: %v", err)
	}
	wantError(t, reader.Remove(t.Context(), "a", "nothing"), `"nothing" is not set`)
	if err := reader.Remove(t.Context(), "a"); err != nil || reader.Version("a") != "" || reader.Version("b") == "" {
		t.Errorf("after a removal: %v", err)
	}
}

func TestWritersAtOnceShareOneKeyAndLoseNothing(t *testing.T) {
	dir := withoutKeyring(t)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() { set(t, dir, fmt.Sprint("s", i), fmt.Sprint(i)) })
	}
	group.Wait()
	for i := range 8 {
		if got, err := secrets.New(dir).Get(t.Context(), fmt.Sprint("s", i)); got != fmt.Sprint(i) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestADamagedStoreIsNeverReplaced(t *testing.T) {
	for phrase, damage := range map[string]func(string) string{
		"is damaged":    func(text string) string { return text[:len(text)/2] },
		"newer mcpherd": func(text string) string { return strings.Replace(text, `"version": 1`, `"version": 2`, 1) },
	} {
		dir := withoutKeyring(t)
		set(t, dir, "a", "1")
		path, text := storeFile(t, dir)
		if err := os.WriteFile(path, []byte(damage(text)), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := secrets.New(dir).Set(t.Context(), map[string]string{"b": "2"})
		wantError(t, err, phrase)
		if _, now := storeFile(t, dir); now != damage(text) {
			t.Error("the file was written")
		}
	}
}

func TestAValueIsBoundToItsNameAndKey(t *testing.T) {
	dir := withoutKeyring(t)
	set(t, dir, "a", "1")
	path, text := storeFile(t, dir)
	if err := os.WriteFile(path, []byte(strings.Replace(text, `"a"`, `"b"`, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := secrets.New(dir).Get(t.Context(), "b")
	wantError(t, err, "is damaged")

	if err := os.Remove(secrets.New(dir).KeyFile()); err != nil {
		t.Fatal(err)
	}
	_, err = secrets.New(dir).Set(t.Context(), map[string]string{"c": "3"})
	wantError(t, err, "key of the secrets is gone")
}

func TestWhatCannotBeASecret(t *testing.T) {
	wantError(t, secrets.Check("a", strings.Repeat("x", 1<<20)), "over the limit")
	wantError(t, secrets.Check("a", ""), "is empty")
	wantError(t, secrets.Check("a", "e\u0301"), "NFC")
	wantError(t, secrets.Check("../a", "1"), "cannot name a secret")
}
