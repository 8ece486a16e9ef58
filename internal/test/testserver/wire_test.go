package testserver_test

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

func TestWireFlags(t *testing.T) {
	const pong = `{"jsonrpc":"2.0","id":1,"result":{}}`
	for flags, want := range map[string]string{
		"-banner hello -framing crlf": "hello\r\n" + pong + "\r\n",
		"-framing content-length":     "Content-Length: 36\r\n\r\n" + pong,
		"-encoding bom":               "\uFEFF" + pong + "\n",
		"-ids float":                  `{"jsonrpc":"2.0","id":1.0,"result":{}}` + "\n",
		"-answer-notifications":       `{"jsonrpc":"2.0","id":null,"result":{}}` + "\n" + pong + "\n",
		"-on ping=junk":               "<html>not { JSON\n",
		"-on ping=hang":               "",
		"-on note=mute":               "",

		"-encoding utf16 -banner é -on ping=hang":  "\xff\xfe\xe9\x00\n\x00",
		"-encoding latin1 -banner é -on ping=hang": "\xe9\n",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			cmd := testkit.NewEnv(t).Command(testkit.Server(t), strings.Fields(flags)...)
			cmd.Stdin = strings.NewReader("Content-Length: 17\r\n\r\n" + `{"method":"note"}{"id":1,"method":"ping"}` + "\n")
			got, err := cmd.Output()
			if err != nil || string(got) != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}
