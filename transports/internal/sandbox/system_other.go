//go:build !darwin && !(linux && (amd64 || arm64))

package sandbox

import (
	"context"
	"errors"
	"os/exec"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/remote/egress"
)

const systemPaths = ""

var errUnsupported = errors.New("there is none on this system, only on macOS and on Linux for amd64 and arm64; remove the block to run the server unconfined")

type system struct{}

func examine(Policy) (system, error) { return system{}, errUnsupported }

func (system) admit(_, _ *profile) ([]string, error) { return nil, errUnsupported }

func (*Box) spawn(context.Context, profile, *egress.Proxy, *exec.Cmd, proc.Placement) (*proc.Child, error) {
	return nil, errUnsupported
}
