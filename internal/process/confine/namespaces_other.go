//go:build !linux

package confine

import "syscall"

// Namespaces returns nil, as only Linux has them.
func Namespaces() *syscall.SysProcAttr { return nil }

// IsInit is false.
func IsInit() bool { return false }

// Settle has nothing to do.
func Settle() error { return nil }
