// Command plugin is a careless third-party transport, made from the public
// packages alone. It starts a program, and never stops it. With the arguments
// "picky PATH [hang]" it is [picky] instead.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"

	"github.com/mcpherd/mcpherd/plugin"
	"github.com/mcpherd/mcpherd/shared"
)

type careless struct{}

func (careless) Schema() shared.Schema {
	return shared.Schema{Fields: []shared.Field{
		{Name: "command", Type: shared.TypeCommand, Required: true},
		{Name: "args", Type: shared.TypeList},
		{Name: "motto", Type: shared.TypeString},
	}}
}

func (careless) Connect(_ context.Context, req shared.ConnectRequest) (shared.Conn, error) {
	var settings struct {
		Command, Motto string
		Args           []string
	}
	if err := json.Unmarshal(req.Settings, &settings); err != nil {
		return nil, err
	}
	cmd := exec.Command(settings.Command, settings.Args...)
	cmd.Env = append(req.Env, "MOTTO="+settings.Motto)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	return shared.NewStreamConn(stdout, stdin, req.MaxMessageSize), nil
}

func main() {
	var transport shared.Transport = careless{}
	if len(os.Args) > 2 && os.Args[1] == "picky" {
		p := picky{runs: os.Args[2] + ".runs", hangs: len(os.Args) > 3}
		if !p.hangs {
			p.record()
		}
		transport = p
	}
	plugin.Serve(transport)
}
