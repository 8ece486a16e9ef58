package shared

import (
	"errors"
	"io"
	"net"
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

func notRun(err error) bool {
	f, ok := errors.AsType[*Failure](err)
	return ok && f.NotRun
}

func TestOneMessageIsOneLineWhoeverElseWrites(t *testing.T) {
	overPipes(t, func(t *testing.T, r io.ReadCloser, w io.WriteCloser) {
		writer := newLineWriter(w, minQueueLimit)
		var want []string
		var senders sync.WaitGroup
		for n := range 20 {
			body := strings.Repeat(string(rune('a'+n)), n*smallBuffer/10)
			want = append(want, "[  "+body+" ]")
			senders.Go(func() {
				if err := writer.write([]byte("[\r\n"+body+"\r]"), nil); err != nil {
					t.Error(err)
				}
			})
		}
		go func() {
			senders.Wait()
			_ = writer.close()
		}()
		got, _ := readAll(r, 1<<20)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got %.20q", got)
		}
	})
}

func TestAStalledReaderHoldsNobodyUpAndLosesNothing(t *testing.T) {
	overPipes(t, func(t *testing.T, r io.ReadCloser, w io.WriteCloser) {
		writer, began := newLineWriter(w, 10), time.Now()
		go func() { _, _ = r.Read(make([]byte, 2)) }()
		message := []byte("1111")
		for range 3 {
			if err := writer.write(message, nil); err != nil {
				t.Fatal(err)
			}
			message[3]++ // The sender may reuse its buffer.
		}
		if err := writer.write(message, nil); !notRun(err) || time.Since(began) > writePatience {
			t.Errorf("a full queue gave %v after %s", err, time.Since(began))
		}
		synctest.Wait()
		go func() { _ = writer.close() }()
		if got, _ := io.ReadAll(r); string(got) != "11\n1112\n1113\n" {
			t.Errorf("got %q", got)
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
	for _, size := range []int{10, 2 * smallBuffer} {
		for _, read := range []int{size - 1, size} {
			synctest.Test(t, func(t *testing.T) {
				r, w := net.Pipe()
				go func() {
					defer r.Close()
					_, _ = io.ReadFull(r, make([]byte, read))
				}()
				err := newLineWriter(w, minQueueLimit).write([]byte(strings.Repeat("1", size)), nil)
				if err == nil || notRun(err) != (read < size) {
					t.Errorf("%d of %d bytes were read: %#v", read, size, err)
				}
			})
		}
	}
}

// writeLog records each write.
type writeLog struct {
	net.Conn
	writes []string
	// proceed holds every write up until it is closed.
	proceed chan struct{}
}

func (w *writeLog) Write(p []byte) (int, error) {
	<-w.proceed
	w.writes = append(w.writes, string(p))
	return len(p), nil
}

func TestDeferredLinesLeaveTogetherAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, _ := net.Pipe()
		w := &writeLog{Conn: conn, proceed: make(chan struct{})}
		writer, ignore := newLineWriter(w, minQueueLimit), func(error) {}
		err := writer.write([]byte("1"), ignore)
		synctest.Wait()
		// The last is not deferred, but must not overtake.
		err = errors.Join(err, writer.write([]byte("2"), ignore), writer.write([]byte("3"), ignore), writer.write([]byte("4"), nil))
		close(w.proceed)
		if err = errors.Join(err, writer.close()); err != nil || !slices.Equal(w.writes, []string{"1\n", "2\n3\n4\n"}) {
			t.Errorf("wrote %q: %v", w.writes, err)
		}
	})
}

func TestADeferredLineThatWasNotReadWholeIsKnownNotToHaveRun(t *testing.T) {
	const first, second = "11", "22"
	for read, want := range [][]string{{first, second}, {first, second}, {second}, {second}, {second}, nil} {
		synctest.Test(t, func(t *testing.T) {
			r, w := net.Pipe()
			writer := newLineWriter(w, minQueueLimit)
			var lost []string
			for _, line := range []string{first, second} {
				if err := writer.write([]byte(line), func(err error) {
					if notRun(err) {
						lost = append(lost, line)
					}
				}); err != nil {
					t.Fatal(err)
				}
			}
			_, _ = io.ReadFull(r, make([]byte, read))
			_ = r.Close()
			synctest.Wait()
			if !slices.Equal(lost, want) {
				t.Errorf("with %d bytes read, %q did not run", read, lost)
			}
		})
	}
}

func TestSendersKeepToASlowReadersPaceButNotToAStalledOnes(t *testing.T) {
	overPipes(t, func(t *testing.T, r io.ReadCloser, w io.WriteCloser) {
		const lines, size = 1000, 10_000
		writer, line := newLineWriter(w, 4*shortQueue), []byte(strings.Repeat("1", size))
		go func() {
			for buf, read := make([]byte, size+1), 0; read < lines; read++ {
				time.Sleep(writePatience / 10)
				_, _ = io.ReadFull(r, buf)
			}
		}()
		for n := range lines {
			if err := writer.write(line, func(error) {}); err != nil {
				t.Fatalf("line %d: %v", n, err)
			}
		}
		time.Sleep(time.Minute)
		began := time.Now()
		for err := error(nil); err == nil; {
			err = writer.write(line, func(error) {})
		}
		if waited := time.Since(began); waited > writePatience {
			t.Errorf("a stalled reader held the sender up for %s", waited)
		}
		_ = writer.close()
	})
}
