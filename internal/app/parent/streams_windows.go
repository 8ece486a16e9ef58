package parent

import (
	"io"
	"os"
)

// Streams returns stdin and stdout. Closing a pipe here would wait for
// a read or write in progress, so that is left to our exit.
func Streams() (io.ReadCloser, io.WriteCloser) {
	return io.NopCloser(os.Stdin), unclosed{os.Stdout}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
