package nowait_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpherd/mcpherd/internal/nowait"
)

type end interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pipe(t *testing.T) (r, w *nowait.File) {
	t.Helper()
	plainR, plainW, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = plainR.Close(), plainW.Close() })
	return nowait.NewFile(plainR), nowait.NewFile(plainW)
}

func socket(t *testing.T) (accepted, dialled net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	dialled, err = net.Dial("tcp", listener.Addr().String())
	must(t, err)
	accepted, err = nowait.Listener(listener).Accept()
	must(t, err)
	t.Cleanup(func() { _, _ = accepted.Close(), dialled.Close() })
	return accepted, nowait.Conn(dialled)
}

func eachKind(t *testing.T, test func(t *testing.T, r, w end)) {
	t.Helper()
	t.Run("pipe", func(t *testing.T) { r, w := pipe(t); test(t, r, w) })
	t.Run("socket", func(t *testing.T) { r, w := socket(t); test(t, r, w) })
	t.Run("no descriptor", func(t *testing.T) { r, w := net.Pipe(); test(t, nowait.Conn(r), nowait.Conn(w)) })
}

func TestEveryByteArrivesInOrderWhateverTheSizes(t *testing.T) {
	eachKind(t, func(t *testing.T, r, w end) {
		sent := make([]byte, 8<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		size := func(random *rand.Rand) int { return 1 + random.IntN(1<<random.IntN(18)) }
		go func() {
			defer w.Close()
			for rest, random := sent, rand.New(rand.NewPCG(1, 1)); len(rest) > 0; {
				piece := rest[:min(size(random), len(rest))]
				if n, err := w.Write(piece); n != len(piece) || err != nil {
					t.Errorf("wrote %d of %d bytes: %v", n, len(piece), err)
					return
				}
				rest = rest[len(piece):]
			}
		}()
		var got []byte
		var err error
		for buf, random := make([]byte, 1<<18), rand.New(rand.NewPCG(2, 2)); err == nil; {
			var n int
			n, err = r.Read(buf[:size(random)])
			got = append(got, buf[:n]...)
		}
		if !errors.Is(err, io.EOF) || !bytes.Equal(got, sent) {
			t.Errorf("read %d of %d bytes, and then: %v", len(got), len(sent), err)
		}
	})
}

func TestDeadlinesAndCloseEndAWait(t *testing.T) {
	eachKind(t, func(t *testing.T, r, w end) {
		buf := make([]byte, 1000)
		must(t, r.SetDeadline(time.Now().Add(time.Millisecond)))
		if _, err := r.Read(buf); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a read past its deadline gave %v", err)
		}
		must(t, w.SetDeadline(time.Now().Add(20*time.Millisecond)))
		var err error
		for err == nil {
			_, err = w.Write(buf)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a write past its deadline gave %v", err)
		}

		must(t, r.SetDeadline(time.Time{}))
		time.AfterFunc(20*time.Millisecond, func() { _ = r.Close() })
		if _, err := io.Copy(io.Discard, struct{ io.Reader }{r}); err == nil {
			t.Error("a closed stream read as one that had ended")
		}
	})
}

func TestAWriteToAClosedPipeFailsAsUsual(t *testing.T) {
	r, w := pipe(t)
	must(t, r.Close())
	if n, err := w.Write([]byte("x")); n != 0 || !errors.Is(err, syscall.EPIPE) {
		t.Errorf("wrote %d bytes: %v", n, err)
	}
}

// A named pipe is a kind of file for which kernels refuse RWF_NOWAIT.
func TestAFileWithoutTheKernelsPromiseStillWorks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	must(t, unix.Mkfifo(path, 0o600))
	plain, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer plain.Close()
	f, buf := nowait.NewFile(plain), make([]byte, 8)
	for _, word := range []string{"first", "second"} {
		_, err := f.Write([]byte(word))
		must(t, err)
		if n, err := f.Read(buf); string(buf[:n]) != word {
			t.Errorf("read %q: %v", buf[:n], err)
		}
	}
}

func TestHalfACloseReachesTheSocket(t *testing.T) {
	accepted, dialled := socket(t)
	must(t, accepted.(interface{ CloseWrite() error }).CloseWrite())
	if _, err := dialled.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("read gave %v", err)
	}
}

func TestAResetIsNotTakenForTheEnd(t *testing.T) {
	accepted, dialled := socket(t)
	_, err := accepted.Write([]byte("never read"))
	must(t, err)
	_, err = dialled.Read(make([]byte, 1))
	must(t, errors.Join(err, dialled.Close()))
	if _, err := accepted.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("read gave %v", err)
	}
}
