package install_test

import (
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/install"
)

func TestOnlyACommandThatMustWaitForTheLockHearsOfIt(t *testing.T) {
	t.Parallel()
	store := install.NewStore(t.TempDir(), nil)
	unlockFirst, err := store.Lock(t.Context(), func() { t.Error("the lock was free") })
	if err != nil {
		t.Fatal(err)
	}
	unlockSecond, err := store.Lock(t.Context(), unlockFirst)
	if err != nil {
		t.Fatal(err)
	}
	unlockSecond()
}
