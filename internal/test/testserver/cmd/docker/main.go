//go:build unix

// Command docker stands in for Docker and Podman in tests. It follows their
// manuals in what matters to mcpherd: a container belongs to a daemon, and the
// run command passes it stdin and signals but cannot take it along to its death.
//
//	docker daemon DIR
//	docker [-H DIR] [container] run [-i] [--rm] [--name N] [--label K=V] [--cidfile F] PROGRAM [ARG...]
//	docker [-H DIR] ps [--all] --quiet --no-trunc [--filter id=ID|label=K=V]
//	docker [-H DIR] kill ID
//	docker [-H DIR] rm [--force] [--volumes] ID
//
// The daemon listens in DIR, which -H or DOCKER_HOST names, until its stdin
// ends. An image is a program's path. While DIR/hold exists, run waits between
// the making of a container and the writing of its id.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

const engineFailure = 125

func main() {
	host := flag.String("H", "", "the daemon's folder")
	flag.Parse()
	if err := dispatch(cmp.Or(*host, os.Getenv("DOCKER_HOST")), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "docker:", err)
		os.Exit(engineFailure)
	}
}

func dispatch(dir string, args []string) error {
	if len(args) > 0 && args[0] == "container" {
		args = args[1:]
	}
	if len(args) < 2 {
		return errors.New("too few arguments")
	}
	if args[0] == "daemon" {
		return serve(args[1])
	}
	daemon, err := rpc.Dial("unix", filepath.Join(dir, "api"))
	if err != nil || dir == "" {
		return errors.New("cannot connect to the daemon")
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	switch args[0] {
	case "run":
		return run(daemon, dir, flags, args[1:])
	case "ps":
		var query Query
		flags.BoolVar(&query.All, "all", false, "")
		flags.StringVar(&query.Filter, "filter", "", "")
		flags.Bool("quiet", false, "")
		full := flags.Bool("no-trunc", false, "")
		_ = flags.Parse(args[1:])
		var ids []string
		err := daemon.Call("Daemon.List", query, &ids)
		for _, id := range ids {
			if !*full {
				id = id[:12]
			}
			fmt.Println(id)
		}
		return err
	case "kill":
		return daemon.Call("Daemon.Signal", Order{ID: args[1], Signal: syscall.SIGKILL}, nil)
	case "rm":
		force := flags.Bool("force", false, "")
		flags.Bool("volumes", false, "")
		_ = flags.Parse(args[1:])
		return daemon.Call("Daemon.Remove", Order{ID: flags.Arg(0), Force: *force}, nil)
	}
	return fmt.Errorf("unknown command %q", args[0])
}

func run(daemon *rpc.Client, dir string, flags *flag.FlagSet, args []string) error {
	var spec Spec
	flags.Bool("i", false, "")
	flags.BoolVar(&spec.AutoRemove, "rm", false, "")
	flags.StringVar(&spec.Name, "name", "", "")
	flags.Func("label", "", func(label string) error { spec.Labels = append(spec.Labels, label); return nil })
	idPath := flags.String("cidfile", "", "")
	_ = flags.Parse(args)
	spec.Command = flags.Args()

	id, err := create(daemon, dir, spec, *idPath)
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		for s := range signals {
			_ = daemon.Call("Daemon.Signal", Order{ID: id, Signal: s.(syscall.Signal)}, nil)
		}
	}()
	stream, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: filepath.Join(dir, "attach")})
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.WriteString(stream, id)
		_, _ = io.Copy(stream, os.Stdin)
		_ = stream.CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, stream)
	return err
}

// create makes the id file first, and refuses one that exists, as Docker does.
func create(daemon *rpc.Client, dir string, spec Spec, idPath string) (id string, err error) {
	idFile := io.Discard
	if idPath != "" {
		if idFile, err = os.OpenFile(idPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return "", err
		}
	}
	if err := daemon.Call("Daemon.Create", spec, &id); err != nil {
		_ = os.Remove(idPath)
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "hold")); err != nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	_, err = io.WriteString(idFile, id)
	return id, err
}
