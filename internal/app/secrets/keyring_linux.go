package secrets

import (
	"context"
	"fmt"
	"slices"

	"github.com/godbus/dbus/v5"
)

// findKeyring looks for the Secret Service. Left to itself, the library would start
// a session bus where there is none, and that would outlive us.
func findKeyring(ctx context.Context) error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("%w: there is no session bus; is DBUS_SESSION_BUS_ADDRESS set?", errNoKeyring)
	}
	defer bus.Close()
	if err := bus.Auth(nil); err != nil {
		return err
	}
	if err := bus.Hello(); err != nil {
		return err
	}
	for _, method := range []string{"ListNames", "ListActivatableNames"} {
		var names []string
		err := bus.BusObject().CallWithContext(ctx, "org.freedesktop.DBus."+method, 0).Store(&names)
		if err != nil || slices.Contains(names, "org.freedesktop.secrets") {
			return err
		}
	}
	return fmt.Errorf("%w: the session bus has no Secret Service", errNoKeyring)
}
