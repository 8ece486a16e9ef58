// Command bench measures mcpherd against floors that do the least a gateway
// could, and against two npm gateways. It prints Markdown tables. Only ratios
// within one run mean anything.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/registry"
)

// A bench holds the programs under test, and a scratch folder for their state.
type bench struct {
	mcpherd, parts string
	// gateways and servers are node_modules folders; gateways may be empty.
	gateways, servers string
	// sandboxes is another, and may be empty too.
	sandboxes string
	launches  int
	// floor, if set, picks one heat of the calls section.
	floor string
	dir   string
	// registry is nil until a section needs one.
	registry *registry.Registry
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.StringVar(&b.mcpherd, "binary", "bin/mcpherd", "the mcpherd binary")
	flag.StringVar(&b.parts, "parts", "bin/parts", "the binary of ./parts")
	flag.StringVar(&b.gateways, "gateways", "", "node_modules with supergateway and mcp-proxy; they are left out if empty")
	flag.StringVar(&b.sandboxes, "sandboxes", "", "node_modules with sandbox-runtime; it is left out if empty")
	flag.StringVar(&b.servers, "servers", "internal/test/bench/servers/node_modules", "node_modules with the real servers")
	flag.IntVar(&b.launches, "launches", 20, "fresh launches to take each median over")
	flag.StringVar(&b.floor, "floor", "", "in the calls section, only what is set against this floor: stdio, record, socket or HTTP")
	only := flag.String("only", "", "comma-separated sections: calls, memory, starts, packages, clients, budget, sandbox, scale, soak, burst")
	flag.Parse()
	if err := b.run(*only); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) (err error) {
	for _, path := range []*string{&b.mcpherd, &b.parts, &b.servers} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	// A measurement cannot go on after an error, so each is a panic that ends here,
	// once the deferred stops have run.
	defer func() {
		if cause := recover(); cause != nil {
			failure, ok := cause.(benchError)
			if !ok {
				panic(cause)
			}
			err = failure
		}
	}()
	for _, section := range []struct {
		name string
		run  func()
	}{
		{"calls", b.calls}, {"memory", b.memory}, {"starts", b.starts}, {"packages", b.packages}, {"clients", b.clients},
		{"budget", b.budget}, {"sandbox", b.sandbox}, {"scale", b.scale}, {"soak", b.soak}, {"burst", b.burst},
	} {
		if only == "" || slices.Contains(strings.Split(only, ","), section.name) {
			fmt.Printf("\n## %s\n\n", section.name)
			section.run()
		}
	}
	return nil
}

type benchError struct{ error }

func check(err error) {
	if err != nil {
		panic(benchError{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func await(what string, condition func() bool) {
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			check(errors.New("gave up waiting for " + what))
		}
	}
}

func median[T time.Duration | float64](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func header(cells ...string) {
	row(cells...)
	row(slices.Repeat([]string{"---"}, len(cells))...)
}

func megabytes(bytes float64) string { return fmt.Sprintf("%.1f MB", bytes/1e6) }

func mebibytes(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/(1<<20)) }

func times[T time.Duration | float64](measured, base T) string {
	return fmt.Sprintf("%.2f×", float64(measured)/float64(base))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1e3) }
