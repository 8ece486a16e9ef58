package secrets_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/mcpherd/mcpherd/internal/app/secrets"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

// background runs a daemon until the test ends.
func background(t *testing.T, env *testkit.Env, stdin string, command ...string) *os.Process {
	if _, err := exec.LookPath(command[0]); err != nil {
		t.Skipf("%v; Debian's gnome-keyring and dbus-daemon have what this needs", err)
	}
	cmd := env.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process
}

// privateBus starts a session bus that can start no service, and so shows no prompt.
func privateBus(t *testing.T, env *testkit.Env) (bus *dbus.Conn) {
	address := "unix:path=" + env.Path("run", "bus")
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
	t.Setenv(secrets.KeyringVariable, "")
	background(t, env, "", "dbus-daemon", "--nofork", "--config-file", env.Write("bus.conf", fmt.Sprintf(
		`<busconfig><listen>%s</listen><policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`, address)))
	testkit.Eventually(t, "the bus listens", func() bool {
		bus, _ = dbus.Connect(address)
		return bus != nil
	})
	t.Cleanup(func() { _ = bus.Close() })
	return bus
}

func TestGnomeKeyring(t *testing.T) {
	const login = dbus.ObjectPath("/org/freedesktop/secrets/collection/login")
	env := testkit.NewEnv(t)
	bus := privateBus(t, env)
	set(t, env.Path("before"), "a", "1")
	if secrets.New(env.Path("before")).KeyFile() == "" {
		t.Error("with no keyring on the bus, the key is not in a file")
	}

	daemon := background(t, env, "password", "gnome-keyring-daemon", "--foreground", "--components=secrets", "--unlock")
	service := bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets")
	testkit.Eventually(t, "the keyring is open", func() bool {
		var collections []dbus.ObjectPath
		return service.StoreProperty("org.freedesktop.Secret.Service.Collections", &collections) == nil && slices.Contains(collections, login)
	})
	set(t, env.StateDir, "a", "s3cr3t")
	running := secrets.New(env.StateDir)
	if got, err := running.Get(t.Context(), "a"); got != "s3cr3t" || running.KeyFile() != "" {
		t.Fatalf("got %q, %v, with the key in %q", got, err, running.KeyFile())
	}
	_, before := storeFile(t, env.StateDir)

	if err := service.Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{login}).Err; err != nil {
		t.Fatal(err)
	}
	if got, err := running.Get(t.Context(), "a"); got != "s3cr3t" {
		t.Errorf("a host that has the key got %q, %v", got, err)
	}
	wantLocked := func(limit time.Duration) {
		for _, dir := range []string{env.StateDir, env.Path("new")} {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			_, err := secrets.New(dir).Set(ctx, map[string]string{"b": "2"})
			cancel()
			wantError(t, err, "unlock it")
		}
	}
	wantLocked(5 * time.Second)
	// A prompt that nobody answers is like a daemon that has stopped.
	if err := daemon.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	wantLocked(200 * time.Millisecond)

	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+env.Path("run", "none"))
	_, err := secrets.New(env.StateDir).Set(t.Context(), map[string]string{"b": "2"})
	wantError(t, err, "there is no session bus")
	if _, after := storeFile(t, env.StateDir); after != before {
		t.Error("the store was changed without its key")
	}
	for _, dir := range []string{env.StateDir, env.Path("new")} {
		if _, err := os.Stat(dir + "/secrets/key"); err == nil {
			t.Errorf("a key was made in %s", dir)
		}
	}
}
