package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
)

const (
	markerVariable = "MCPHERD_MARKER"
	decoyVariable  = "CHAOS_DECOY"
)

// A decoy is a stranger with the program, arguments, folder and helpers of a
// server, and younger than that.
type decoy struct {
	stdin     io.Closer
	processes []process
}

func (r *round) isDecoy(p process) bool { return p.home == r.home && p.decoy }

func (r *round) startDecoy(ctx context.Context) (*decoy, error) {
	cmd := r.command(r.server, r.serverArgs(r.servers[0])...)
	cmd.Env = append(cmd.Env, decoyVariable+"=1")
	if r.markedDecoy {
		cmd.Env = append(cmd.Env, markerVariable+"="+rand.Text())
	}
	cmd.SysProcAttr = r.placement()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	id, _, err := r.census.start(cmd)
	if err != nil {
		return nil, err
	}
	if err := await(ctx, func() bool { return r.journal.catchUp().ready[id.pid] || !id.alive() }); err != nil {
		return nil, fmt.Errorf("starting a decoy: %w", err)
	}
	d := &decoy{stdin: stdin, processes: r.census.find(r.isDecoy)}
	if !id.alive() {
		return nil, decoysHarmed.brokenf("pid %d ended as it started", id.pid)
	}
	r.tally.decoys.Add(int64(len(d.processes)))
	return d, nil
}

// check reports any harm.
func (d *decoy) check(j *journal) error {
	var harm []error
	for _, p := range d.processes {
		now, exists := p.now()
		switch {
		case j.termed[p.pid]:
			harm = append(harm, decoysHarmed.brokenf("%v was sent TERM", p))
		case !exists || now.zombie:
			harm = append(harm, decoysHarmed.brokenf("%v was killed", p))
		case now.frozen:
			harm = append(harm, decoysHarmed.brokenf("%v was frozen", p))
		}
	}
	return errors.Join(harm...)
}

func (d *decoy) dismiss(ctx context.Context) error {
	for _, p := range d.processes {
		p.signal(syscall.SIGKILL)
	}
	_ = d.stdin.Close() // The wait for the decoy closes it too.
	return await(ctx, func() bool { return !slices.ContainsFunc(d.processes, process.alive) })
}
