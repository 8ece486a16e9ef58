//go:build unix

package stdio

import "os/exec"

// adaptCommand has nothing to do where the kernel runs scripts by itself.
func adaptCommand(*exec.Cmd) error { return nil }
