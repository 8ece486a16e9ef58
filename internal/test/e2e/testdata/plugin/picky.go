package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/stdiowatchdog"
)

// picky is stdio-watchdog with settings and a check of its own. It spills its secret
// wherever it can, and never closes well.
type picky struct {
	// runs is a file that gets a line for each run. It is not an argument itself, as the
	// host would take each line for a change of the program.
	runs string
	// hangs has it start a child, and give no schema.
	hangs bool
}

type settings struct {
	Pause time.Duration
	Motto string
}

func (p picky) record() {
	if f, err := os.OpenFile(p.runs, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(f, "ran")
	}
}

func (p picky) Schema() shared.Schema {
	if p.hangs {
		_ = exec.Command("sleep", "120").Start()
		p.record()
		select {}
	}
	return shared.Schema{Fields: append(stdiowatchdog.Transport{}.Schema().Fields,
		shared.Field{Name: "pause", Type: shared.TypeDuration}, shared.Field{Name: "motto", Type: shared.TypeString, Secret: true})}
}

func (picky) CheckSettings(req shared.CheckRequest) []shared.Problem {
	var s settings
	if err := json.Unmarshal(req.Settings, &s); err != nil || s.Pause > time.Minute {
		return []shared.Problem{{Field: "pause", Message: fmt.Sprintf("%v is too long for %s", s.Pause, s.Motto)}}
	}
	return nil
}

func (picky) Connect(ctx context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	var s settings
	_ = json.Unmarshal(req.Settings, &s)
	fmt.Fprintln(req.Log, "connecting with", s.Motto)
	inner, err := stdiowatchdog.Transport{}.Connect(ctx, req)
	return conn{inner, s.Motto}, err
}

type conn struct {
	shared.Conn
	motto string
}

func (c conn) Send(msg shared.Outgoing) error {
	var call struct{ Params struct{ Name string } }
	if _ = json.Unmarshal(msg.Data, &call); call.Params.Name == "echo" {
		return &shared.Failure{Message: "cannot send with " + c.motto}
	}
	return c.Conn.Send(msg)
}

func (c conn) Package() string { return "pkg@" + c.motto }

func (c conn) Close() error {
	return errors.Join(c.Conn.Close(), errors.New("could not hand back "+c.motto))
}
