// Command testserver is an MCP server that misbehaves on request. Package
// testserver lists its flags and tools.
package main

import (
	"os"

	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

func main() { os.Exit(testserver.Main(os.Args[1:])) }
