// Command broken is stdio-direct with the one fault that its argument names.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/mcpherd/mcpherd/plugin"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/stdiodirect"
)

type fault string

func (f fault) Schema() shared.Schema {
	schema := stdiodirect.Transport{}.Schema()
	schema.Fields = append(schema.Fields, shared.Field{Name: "token", Type: shared.TypeString, Secret: true})
	switch f {
	case "unknown type":
		schema.Fields[0].Type = "text"
	case "missing setting":
		schema.Fields = schema.Fields[1:]
	}
	return schema
}

func (f fault) CheckSettings(req shared.CheckRequest) []shared.Problem {
	var s struct{ Command, Cwd, Token string }
	_ = json.Unmarshal(req.Settings, &s)
	switch {
	case f == "panics in its check":
		panic("oops")
	case f == "refuses all", f == "blames another" && s.Cwd != "", f == "forgets the unknown" && s.Command == "":
		return []shared.Problem{{Field: "args", Message: "no"}}
	case f == "quotes a secret" && s.Cwd != "":
		return []shared.Problem{{Field: "cwd", Message: s.Token}}
	case f != "accepts all" && s.Cwd != "":
		return []shared.Problem{{Field: "cwd", Message: "must be left out"}}
	}
	return nil
}

func (f fault) Connect(ctx context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	if f == "loses stderr" {
		req.Log = io.Discard
	}
	inner, err := stdiodirect.Transport{}.Connect(ctx, req)
	if err != nil {
		return nil, err
	}
	return conn{inner, f}, nil
}

type conn struct {
	shared.Conn
	fault fault
}

func (c conn) Send(msg shared.Outgoing) error {
	switch {
	case c.fault == "compacts requests":
		var compact bytes.Buffer
		_ = json.Compact(&compact, msg.Data)
		msg.Data = compact.Bytes()
	case c.fault == "drops big messages" && len(msg.Data) > 4<<20, c.fault == "drops one of many" && msg.Seq == 50:
		return nil
	}
	return c.Conn.Send(msg)
}

func (c conn) Receive() (shared.Incoming, error) {
	msg, err := c.Conn.Receive()
	switch {
	case c.fault == "rounds answers":
		msg.Data = bytes.ReplaceAll(msg.Data, []byte("9007199254740993"), []byte("9007199254740992"))
	case c.fault == "hides failures" && msg.Failure != nil:
		return c.Receive()
	case c.fault == "loses the tail" && msg.Failure != nil:
		msg.Data = msg.Data[:len(msg.Data)/2]
	case c.fault == "hides the end" && err != nil:
		select {}
	}
	return msg, err
}

func (c conn) Processes() []int {
	if c.fault == "reports no process" {
		return nil
	}
	return c.Conn.(shared.ProcessReporter).Processes()
}

func (c conn) HandOver(send func(stdin, stdout *os.File) error) error {
	if c.fault == "keeps the pipes" {
		return nil
	}
	return errors.ErrUnsupported
}

func (c conn) Close() error {
	err := c.Conn.Close()
	if c.fault == "leaves a child" {
		child := exec.Command("sleep", "120")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err = errors.Join(err, child.Start())
	}
	return err
}

func main() {
	f := fault(os.Args[1])
	if f == "ignores the lifeline" {
		var endless [2]int
		_ = syscall.Pipe(endless[:])
		lifeline := os.Stdin
		defer lifeline.Close()
		os.Stdin = os.NewFile(uintptr(endless[0]), "endless")
	}
	plugin.Serve(f)
}
