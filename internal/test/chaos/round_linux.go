package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A round is the life of one host, up to the end of its last process.
type round struct {
	*lane
	plan
	host    *host
	journal *journal
	// fail ends the round, from any goroutine.
	fail context.CancelCauseFunc

	// struck holds the markers of trees that are no longer fit to be targets.
	struck map[string]bool
	// unguarded holds those whose plugin was killed or left frozen. If the host
	// is killed too, the kernel must clear what it had seen, and the ledger the rest.
	unguarded map[string]bool
	// mayLackTripwires says that the host was at some time short of descriptors.
	mayLackTripwires bool
}

func (l *lane) play(ctx context.Context, p plan) (err error) {
	r := &round{lane: l, plan: p, struck: map[string]bool{}, unguarded: map[string]bool{}}
	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil)
	if r.journal, err = openJournal(r.path(journalFile)); err != nil {
		return err
	}
	defer r.journal.file.Close()

	if err := r.open(ctx); err != nil {
		return err
	}
	decoy, err := r.startDecoy(ctx)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{r.harass, r.playInterlude, r.end, r.clear} {
		if err := cmp.Or(step(ctx), context.Cause(ctx), r.journal.catchUp().failure, decoy.check(r.journal)); err != nil {
			return err
		}
	}
	return decoy.dismiss(ctx)
}

// open starts the host, and waits until a server has been spoken to.
func (r *round) open(ctx context.Context) (err error) {
	var hang []string
	if r.hangFirstStart {
		hang = []string{"-on=initialize=hang", "-on=server/discover=hang"}
	}
	if err := r.shapeAll(hang...); err != nil {
		return err
	}
	if r.host, err = r.startHost(ctx); err != nil {
		return err
	}
	err = await(ctx, func() bool { return len(r.journal.catchUp().greeted) > 0 })
	if errors.Is(err, errImpatient) {
		return hostsGoneAwry.brokenf("no server was started: %v", err)
	} else if err != nil {
		return err
	}
	if r.hangFirstStart {
		r.count("handshake hangs", true, false)
	}
	return r.shapeAll()
}

func (r *round) shapeAll(more ...string) (err error) {
	for _, s := range r.servers {
		err = errors.Join(err, r.shape(s, more...))
	}
	return err
}

// harass injects the faults that the host must survive.
func (r *round) harass(ctx context.Context) error {
	for _, s := range r.strikes {
		if r.done() {
			break
		}
		if err := sleep(ctx, s.pause); err != nil {
			return err
		}
		t, err := r.awaitTarget(ctx, s.pick)
		if errors.Is(err, errImpatient) {
			r.note("no server took a call")
			r.barren++
			return r.host.awaitAnswers(ctx)
		} else if err != nil {
			return err
		}
		r.barren = 0
		if err := r.strike(ctx, s, t); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) strike(ctx context.Context, s strike, t target) error {
	underCalls := len(r.targets()) > 0
	r.note("%s (%v, span %s)", s.name, t, s.span)
	hit, err := s.inject(ctx, &scene{round: r, target: t, span: s.span})
	r.count(s.name, hit, underCalls)
	return err
}

func (r *round) count(kind string, hit, underCalls bool) {
	if hit {
		r.tally.hit(kind, underCalls)
	} else {
		r.note("missed")
		r.tally.missed.Add(1)
	}
}

// playInterlude holds the live host to account, before its end can hide anything.
func (r *round) playInterlude(ctx context.Context) error {
	if r.interlude == noInterlude {
		return sleep(ctx, r.ending.span)
	}
	r.note("waiting for answers")
	r.host.quiet.Store(r.interlude == awaitIdle)
	if err := r.host.awaitAnswers(ctx); err != nil {
		return err
	}
	if r.interlude == awaitIdle {
		// A zombie may have no labels, but it has its parent.
		if err := r.census.awaitNone(ctx, "below an idle host", func(p process) bool {
			return p.parent == r.host.pid || r.isProduct(p) && p.identity != r.host.identity
		}); err != nil {
			return err
		}
		r.host.quiet.Store(false)
	}
	if _, err := r.awaitTarget(ctx, 0); !errors.Is(err, errImpatient) {
		return err
	}
	return nil // The servers are parked, and the end will do without them.
}

func (r *round) end(ctx context.Context) error {
	r.host.doomed.Store(true)
	if err := r.strike(ctx, r.ending, target{}); err != nil {
		return err
	}
	return r.host.awaitExit(ctx)
}

func (r *round) isProduct(p process) bool { return p.home == r.home && !p.decoy }

// seen returns the processes of unguarded trees that the ledger names.
func (r *round) seen() map[identity]bool {
	seen := map[identity]bool{}
	for marker := range r.unguarded {
		paths, _ := filepath.Glob(filepath.Join(r.stateDir(), "ledger", "*-"+marker, "record.json"))
		for _, path := range paths {
			var record struct{ Seen []struct{ PID, Start int } }
			data, _ := os.ReadFile(path) // Another lane may have swept it.
			_ = json.Unmarshal(data, &record)
			for _, p := range record.Seen {
				seen[identity{p.PID, p.Start}] = true
			}
		}
	}
	return seen
}

// clear wants everything gone: with no help if the host or a plugin was there to
// do it, or had seen it, and otherwise after a sweep of the ledger.
func (r *round) clear(ctx context.Context) error {
	var armed map[identity]bool
	if r.host.wasKilled() && !r.mayLackTripwires {
		armed = r.seen()
		r.tally.byKernel.Add(int64(len(armed)))
	}
	isLeftover := func(p process) bool {
		return r.isProduct(p) && r.host.wasKilled() && r.unguarded[p.marker] && !armed[p.identity]
	}
	if err := r.census.awaitNone(ctx, "after the host's end", func(p process) bool { return r.isProduct(p) && !isLeftover(p) }); err != nil {
		return err
	}
	r.host.stop()
	if !r.host.wasKilled() || len(r.unguarded) == 0 {
		return nil
	}
	leftovers := int64(len(r.census.find(isLeftover)))
	switch {
	case leftovers == 0:
		return nil
	case r.reap:
		r.tally.byReap.Add(leftovers)
		return r.clearByReap(ctx)
	}
	r.tally.byNextStart.Add(leftovers)
	return r.clearByNextStart(ctx, isLeftover)
}

func (r *round) clearByReap(ctx context.Context) error {
	r.note("reap")
	var output bytes.Buffer
	cmd := r.command(r.binary, "reap")
	cmd.Stdout, cmd.Stderr = &output, &output
	_, exited, err := r.census.start(cmd)
	if err != nil {
		return err
	}
	if err := awaitExit(ctx, "reap", exited); err != nil {
		return err
	}
	if !cmd.ProcessState.Success() {
		return fmt.Errorf("reap ended with %v: %s", cmd.ProcessState, &output)
	}
	return r.census.awaitNone(ctx, "after reap", r.isProduct)
}

func (r *round) clearByNextStart(ctx context.Context, isLeftover func(process) bool) error {
	r.note("next start")
	next, err := r.startHost(ctx)
	if err != nil {
		return err
	}
	if err := r.census.awaitNone(ctx, "after the next start", isLeftover); err != nil {
		return err
	}
	next.doomed.Store(true)
	if err := errors.Join(next.in.Close(), next.awaitExit(ctx)); err != nil {
		return err
	}
	if err := r.census.awaitNone(ctx, "after the next host's end", r.isProduct); err != nil {
		return err
	}
	next.stop()
	return nil
}
