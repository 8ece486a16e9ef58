package control

import "fmt"

// ConnectionLimits keep one of the host's fronts from using up the descriptors that
// it needs to start servers, and to clear up after them.
type ConnectionLimits struct {
	// Served is how many clients may be served at once.
	Served int
	// Open is how many connections may be open, with those of commands and of
	// clients that are being refused.
	Open int
}

// Limits gives a front about a quarter of this process's descriptors.
func Limits() ConnectionLimits {
	const idleHost = 32
	served := max((maxDescriptors()-idleHost)/4, 4)
	return ConnectionLimits{Served: served, Open: served + max(served/8, 2)}
}

// Refusal is what a client over the limit is told.
func (l ConnectionLimits) Refusal() error {
	return fmt.Errorf("the host has %d connections, which is all that its limit of open files allows (ulimit -Hn)", l.Served)
}
