// Command actor plays the parts in plugintest's checks that take a process.
//
//	actor echo PIDFILE      the echo server
//	actor stubborn PIDFILE  the same with a child, both deaf to EOF and TERM
//	actor child             that child
//	actor host MESSAGE      a host that waits to be killed
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/plugin/plugintest"
	"github.com/mcpherd/mcpherd/shared"
)

// lifetime ends a stubborn process whose test was itself killed.
const lifetime = 5 * time.Minute

func main() {
	var err error
	switch os.Args[1] {
	case "echo":
		err = echo(os.Args[2])
	case "stubborn":
		beDeaf()
		if err = startChild(); err == nil {
			_ = echo(os.Args[2]) // It stays, however its streams end.
			time.Sleep(lifetime)
		}
	case "child":
		beDeaf()
		fmt.Println("ready")
		time.Sleep(lifetime)
	case "host":
		err = host([]byte(os.Args[2]))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func beDeaf() { signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE) }

func echo(pidFile string) error {
	if err := os.WriteFile(pidFile, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "PLUGINTEST_REQUEST="+os.Getenv("PLUGINTEST_REQUEST"))
	return plugintest.ServeLines(os.Stdin, os.Stdout)
}

func startChild() error {
	child := exec.Command(os.Args[0], "child")
	ready, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err == nil {
		_, err = ready.Read(make([]byte, 1))
	}
	return err
}

// host reads a program and a request from stdin, and prints the plugin's pid
// once the message has been answered.
func host(message []byte) error {
	var program pluginrpc.Program
	var request shared.ConnectRequest
	input := json.NewDecoder(os.Stdin)
	if err := errors.Join(input.Decode(&program), input.Decode(&request)); err != nil {
		return err
	}
	var client pluginrpc.Client
	if err := client.Start(context.Background(), program); err != nil {
		return err
	}
	conn, err := client.Connect(context.Background(), request)
	if err != nil {
		return err
	}
	if err := conn.Send(shared.Outgoing{Seq: 1, Data: message}); err != nil {
		return err
	}
	if answer, err := conn.Receive(); err != nil {
		return err
	} else if answer.Failure != nil {
		return answer.Failure
	}
	fmt.Println(client.PID())
	_, err = io.Copy(io.Discard, os.Stdin)
	// Until here, the collector must not close the lifeline.
	return errors.Join(err, client.Stop())
}
