package host

import "context"

// Secrets is a store for secret("NAME"), behind the configuration's own secret blocks.
// Its methods are called from many goroutines.
type Secrets interface {
	// Get returns a value. It is called at each start of a server that uses the secret.
	// Clients see its error.
	Get(ctx context.Context, name string) (string, error)
	// Version returns a text that changes whenever the value does, and tells nothing of
	// it. It is called before each use of such a server, so it must be quick. When it
	// changes, the server is replaced once its calls have finished.
	Version(name string) string
}
