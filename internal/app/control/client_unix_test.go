//go:build unix

package control

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

// fakeHost answers every request with the same text, and reports what it was asked.
func fakeHost(t *testing.T, answer string) (Place, <-chan Op) {
	t.Setenv(state.DirVariable, t.TempDir())
	place, err := Locate("config.hcl")
	if err != nil {
		t.Fatal(err)
	}
	s, err := openSocket(t.Context(), place, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.close() })
	asked := make(chan Op, 10)
	go s.accept(func(conn net.Conn) {
		defer conn.Close()
		req, _, _ := readLine[Request](conn)
		asked <- req.Op
		_, _ = io.WriteString(conn, answer)
	})
	return place, asked
}

func TestAHostThatWouldIgnoreANeedIsNotAsked(t *testing.T) {
	place, asked := fakeHost(t, `{"host":{"version":"v1","on_demand":true}}`+"\n")
	_, err := place.Ask(t.Context(), Request{Op: Restart, Server: "s", Needs: []Feature{"profiles"}})
	if op := <-asked; op != Servers || len(asked) > 0 {
		t.Errorf("it was asked to %s, and %d more", op, len(asked))
	}
	_, _, refusal := place.Open(t.Context(), Request{Op: Connect, Needs: []Feature{"profiles"}})
	for _, err := range []error{err, refusal} {
		if err == nil || !strings.Contains(err.Error(), `(v1), which lacks "profiles"`) || !strings.Contains(err.Error(), "mcpherd stop") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFarewellThatComesWithTheReplyIsNotLost(t *testing.T) {
	place, _ := fakeHost(t, "{}\n"+farewellPrefix+`{"read":0}`)
	conn, _, err := place.Open(t.Context(), Request{Op: Connect})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	rest, _ := io.ReadAll(conn)
	if _, ok := ParseFarewell(rest); !ok {
		t.Errorf("got %q", rest)
	}
}
