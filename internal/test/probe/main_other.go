//go:build !linux

// Command probe tries what a sandbox may forbid, on Linux only.
package main

import "log"

func main() { log.Fatal("probe needs Linux") }
