package cli

import (
	"io"
	"os"
)

// protocolStreams returns stdin and stdout. Closing a pipe here would wait for
// a read or write in progress, so that is left to our exit.
func protocolStreams() (io.ReadCloser, io.WriteCloser) {
	return io.NopCloser(os.Stdin), unclosed{os.Stdout}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
