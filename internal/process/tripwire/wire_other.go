//go:build !linux || fakexnu

package tripwire

import (
	"errors"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// Supported says that this system has tripwires.
const Supported = false

func arm(target, proc.Process) (Wire, error) { return Wire{}, errors.ErrUnsupported }

func (Wire) close()                {}
func (Wire) disarm()               {}
func (Wire) isArmed() bool         { return false }
func (Wire) isForOneProcess() bool { return false }

func groupIsEmpty(int) bool   { return true }
func descriptorLimit() uint64 { return 0 }
