package stdio

import (
	"os/exec"

	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/internal/sandbox"
)

// A starter is [proc.Start], or the same within a sandbox.
type starter func(*exec.Cmd, proc.Placement) (*proc.Child, error)

// confine returns nil if the settings ask for no sandbox.
func (s settings) confine(cmd *exec.Cmd, req shared.ConnectRequest) (*sandbox.Box, error) {
	switch {
	case s.Sandbox == nil:
		return nil, nil
	case len(s.Spare) > 0:
		return nil, confine.ErrSpare
	}
	return sandbox.New(*s.Sandbox, sandbox.Server{ConnectRequest: req, Command: cmd, Declared: s.Env, EnvFile: s.EnvFile})
}
