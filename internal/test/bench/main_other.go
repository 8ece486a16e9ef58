//go:build !linux

// Command bench measures mcpherd, on Linux.
package main

import "log"

func main() { log.Fatal("the benchmark reads /proc, and so needs Linux") }
