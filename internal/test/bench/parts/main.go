// Command parts is the small programs that the benchmark needs: a trivial MCP
// server, and the floors, which do the least that a gateway could.
//
//	parts server [TOOLS]
//	parts relay COMMAND...           copies bytes between its stdio and the command's
//	parts listen SOCKET COMMAND...   the same, from a Unix socket
//	parts dial SOCKET                copies bytes between its stdio and the socket
//	parts http ADDRESS N COMMAND...  writes each body to the next of N copies, and returns its answer
package main

import (
	"log"
	"os"
	"strconv"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: parts server|relay|listen|dial|http ...")
	}
	switch args := os.Args[2:]; os.Args[1] {
	case "server":
		serve(args)
	case "relay":
		relay(os.Stdin, os.Stdout, args)
	case "listen":
		listen(args[0], args[1:])
	case "dial":
		dial(args[0])
	case "http":
		serveHTTP(args[0], must(strconv.Atoi(args[1])), args[2:])
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
