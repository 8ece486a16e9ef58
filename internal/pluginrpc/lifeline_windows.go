package pluginrpc

import (
	"errors"
	"os"
)

// canPassPipes is false: messages cross gRPC.
const canPassPipes = false

func newLifeline() (host, plugin *os.File, err error) {
	plugin, host, err = os.Pipe()
	return host, plugin, err
}

func sendPipes(_, _ *os.File) error { return errors.ErrUnsupported }

func receivePipes(*os.File) (stdin, stdout *os.File, err error) {
	return nil, nil, errors.ErrUnsupported
}

type serverOutput struct{ *os.File }

func (*serverOutput) end() {}

func socketBase() string { return os.TempDir() }
