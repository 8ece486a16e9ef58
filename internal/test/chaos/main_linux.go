package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/mcpherd/mcpherd/internal/test/testserver"
)

const (
	// serverVariable makes this program the test server, which saves a build.
	serverVariable = "CHAOS_SERVER"
	maxLanes       = 256
)

// A trial is one run of this program: what its lanes share.
type trial struct {
	binary, server, dir string
	seed                uint64
	faults, lanes       int

	census *census
	tally  tally
}

func main() {
	if os.Getenv(serverVariable) != "" {
		os.Exit(testserver.Main(os.Args[1:]))
	}
	var t trial
	flag.StringVar(&t.binary, "binary", "bin/mcpherd", "`path` of the mcpherd to try")
	flag.IntVar(&t.faults, "faults", 150, "start no more rounds once this `many` faults have hit")
	flag.IntVar(&t.lanes, "lanes", 24, "run this `many` hosts at once")
	flag.Uint64Var(&t.seed, "seed", 0, "`number` that the faults are drawn from (default random)")
	flag.Parse()
	if flag.NArg() > 0 || t.faults < 1 || t.lanes < 1 || t.lanes > maxLanes {
		fmt.Fprintf(os.Stderr, "chaos: give only flags, with -faults at least 1 and -lanes from 1 to %d\n", maxLanes)
		os.Exit(2)
	}
	if t.seed == 0 {
		t.seed = rand.Uint64N(1e9) + 1
	}

	// The signals stay caught: a second one must not cut the cleanup short.
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := t.run(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "chaos: FAILED with -seed %d -lanes %d: %v\n", t.seed, t.lanes, err)
		os.Exit(1)
	}
}

func (t *trial) run(ctx context.Context) error {
	if err := t.prepare(); err != nil {
		return err
	}
	fmt.Printf("chaos: %d faults in %d lanes, seed %d\n", t.faults, t.lanes, t.seed)
	began := time.Now()
	err := t.runLanes(ctx)
	if err == nil {
		// This also finds what no lane could recognise as its own.
		err = t.census.awaitNone(ctx, "at the end of the run", anyProcess)
	}
	err = errors.Join(err, t.census.close())
	t.tally.print(os.Stdout, time.Since(began), err)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nThe logs and the ledger are kept in %s", err, t.dir)
	}
	return errors.Join(err, os.RemoveAll(t.dir))
}

func (t *trial) prepare() (err error) {
	if t.binary, err = filepath.Abs(t.binary); err != nil {
		return err
	}
	if _, err = exec.LookPath(t.binary); err != nil {
		return err
	}
	if t.server, err = os.Executable(); err != nil {
		return err
	}
	if t.dir, err = os.MkdirTemp("", "chaos"); err != nil {
		return err
	}
	if err = t.becomeNobody(); err != nil {
		return err
	}
	t.census, err = startCensus()
	return err
}

// runLanes returns the first lane's failure, which stops the others.
func (t *trial) runLanes(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go t.showProgress(ctx)
	var lanes sync.WaitGroup
	for number := range t.lanes {
		lanes.Go(func() {
			if err := t.runLane(ctx, number); err != nil {
				stop(err)
			}
		})
	}
	lanes.Wait()
	return context.Cause(ctx)
}

func (t *trial) showProgress(ctx context.Context) {
	for sleep(ctx, 30*time.Second) == nil {
		fmt.Printf("chaos: %d faults so far\n", t.tally.hits())
	}
}

func (t *trial) done() bool { return t.tally.hits() >= t.faults }
