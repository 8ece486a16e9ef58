//go:build !linux || fakexnu

package proc

import (
	"errors"
	"os"
)

// HasSubreapers says that [Adopt] can work on this system.
const HasSubreapers = false

func childFinder() finder { return childrenByScan() }

// SetName does nothing here.
func SetName(string) {}

// Self returns a path that runs this binary.
func Self() (string, error) { return os.Executable() }

// Adopt fails here: only Linux has subreapers.
func Adopt() error { return errors.ErrUnsupported }

// Adopted is always empty here.
func Adopted() ([]Process, error) { return nil, nil }

func unregisteredChildren() ([]Process, error) { return nil, nil }

func hasLivingChild() bool { return false }

func killAdopted() []Process { return nil }

func proportionalMemory(int) (uint64, bool) { return 0, false }
