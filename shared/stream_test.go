package shared

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// overPipes runs test over a stream with write deadlines, and one without.
func overPipes(t *testing.T, test func(*testing.T, io.ReadCloser, io.WriteCloser)) {
	t.Run("deadlines", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { r, w := net.Pipe(); test(t, r, w) })
	})
	t.Run("no deadlines", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { r, w := io.Pipe(); test(t, r, w) })
	})
}

func sender(w io.WriteCloser) Conn { return NewStreamConn(io.NopCloser(strings.NewReader("")), w, 100) }

func notRun(err error) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && f.NotRun
}

func TestOneMessageIsOneLineWhoeverElseWrites(t *testing.T) {
	overPipes(t, func(t *testing.T, r io.ReadCloser, w io.WriteCloser) {
		conn := sender(w)
		var want []string
		var senders sync.WaitGroup
		for n := range 20 {
			body := strings.Repeat(string(rune('a'+n)), n*5000)
			want = append(want, "[  "+body+" ]")
			senders.Go(func() {
				if err := conn.Send(Outgoing{Data: []byte("[\r\n" + body + "\r]")}); err != nil {
					t.Error(err)
				}
			})
		}
		go func() {
			senders.Wait()
			_ = conn.Close()
		}()
		all, _ := io.ReadAll(r)
		got := strings.Split(strings.TrimSpace(string(all)), "\n")
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got %.20q", got)
		}
	})
}

func TestAStalledReaderHoldsNobodyUpAndLosesNothing(t *testing.T) {
	overPipes(t, func(t *testing.T, r io.ReadCloser, w io.WriteCloser) {
		conn, began := sender(w), time.Now()
		message, want := bytes.Repeat([]byte("1"), minQueueLimit/4), ""
		for range 3 {
			if err := conn.Send(Outgoing{Data: message}); err != nil {
				t.Fatal(err)
			}
			want += string(message) + "\n"
			message[0]++ // The sender may reuse its buffer.
		}
		if err := conn.Send(Outgoing{Data: message}); !notRun(err) || time.Since(began) > 2*stallPatience {
			t.Errorf("a full queue gave %v after %s", err, time.Since(began))
		}
		go func() { _ = conn.Close() }()
		if got, _ := io.ReadAll(r); string(got) != want {
			t.Errorf("got %d bytes, and not the %d that were sent", len(got), len(want))
		}
	})
}

func TestCloseUnblocksBothDirections(t *testing.T) {
	overPipes(t, func(t *testing.T, _ io.ReadCloser, w io.WriteCloser) {
		silent, _ := io.Pipe()
		conn := NewStreamConn(silent, w, 100)
		go func() {
			if _, err := conn.Receive(); err == nil {
				t.Error("Receive found a message")
			}
		}()
		if err := errors.Join(conn.Send(Outgoing{Data: []byte("1")}), conn.Close(), conn.Close()); err != nil {
			t.Error(err)
		}
		if err := conn.Send(Outgoing{Data: []byte("2")}); !notRun(err) {
			t.Errorf("Send after Close: %v", err)
		}
	})
}

func TestAMessageThatWasReadWholeMayHaveRun(t *testing.T) {
	for _, size := range []int{10, 100_000} {
		for _, read := range []int{size - 1, size} {
			synctest.Test(t, func(t *testing.T) {
				r, w := net.Pipe()
				go func() {
					defer r.Close()
					_, _ = io.ReadFull(r, make([]byte, read))
				}()
				err := sender(w).Send(Outgoing{Data: bytes.Repeat([]byte("1"), size)})
				if err == nil || notRun(err) != (read < size) {
					t.Errorf("%d of %d bytes were read: %#v", read, size, err)
				}
			})
		}
	}
}

func TestAStreamGivenAsBothIsClosedOnce(t *testing.T) {
	r, w, err := os.Pipe() // Like a socket, a file refuses a second Close.
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err := NewStreamConn(w, w, 100).Close(); err != nil {
		t.Error(err)
	}
	if _, err := r.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the other end got %v", err)
	}
}

func TestSendersKeepToASlowReadersPaceButNotToAStalledOnes(t *testing.T) {
	overPipes(t, func(t *testing.T, r io.ReadCloser, w io.WriteCloser) {
		const lines, size = 8, minQueueLimit / 2
		conn, line := sender(w), Outgoing{Data: make([]byte, size)}
		defer conn.Close()
		go func() {
			for slow := io.LimitReader(r, lines*(size+1)); ; time.Sleep(stallPatience / 10) {
				if _, err := io.CopyN(io.Discard, slow, 64<<10); err != nil {
					return
				}
			}
		}()
		for n := range lines {
			if err := conn.Send(line); err != nil {
				t.Fatalf("line %d: %v", n, err)
			}
		}
		time.Sleep(time.Hour)
		began := time.Now()
		for err := error(nil); err == nil; {
			err = conn.Send(line)
		}
		if waited := time.Since(began); waited > 2*stallPatience {
			t.Errorf("a stalled reader held the sender up for %s", waited)
		}
	})
}
