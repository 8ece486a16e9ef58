//go:build !linux

package proc

import (
	"errors"
	"os"
)

func childFinder() func(Process) []Process { return childrenByScan() }

func checkTable() error { return nil }

// SetName does nothing here.
func SetName(string) {}

// Self returns a path that runs this binary.
func Self() (string, error) { return os.Executable() }

// Adopt fails here: only Linux has subreapers.
func Adopt() error { return errors.ErrUnsupported }

// Adopted is always empty here.
func Adopted() []Process { return nil }

func hasLivingChild() bool { return false }

func killAdopted() []Process { return nil }

func proportionalMemory(int) (uint64, bool) { return 0, false }
