package pluginrpc

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/shared"
)

func TestAnOversizedAnswerKeepsTheIDAtItsEnd(t *testing.T) {
	const limit = 4096
	c := newClientConn(nil, shared.ConnectRequest{MaxMessageSize: limit})
	defer c.cancel()
	go func() {
		var data []byte
		for _, text := range []string{`{"result":{"text":"`, strings.Repeat("a", 3*limit), strings.Repeat("a", 3*limit), `"},"id":7`} {
			data = c.deliver(data, &pb.Incoming{Data: []byte(text), More: true})
		}
		c.deliver(data, &pb.Incoming{Data: []byte("}")})
	}()
	msg, err := c.Receive()
	if err != nil || msg.Failure == nil || msg.Failure.Kind != shared.TooLarge || len(msg.Data) > 2*limit {
		t.Fatalf("got %d bytes, the failure %v and the error %v", len(msg.Data), msg.Failure, err)
	}
	if id := jsonrpc.OutlineID(msg.Data); string(id) != "7" {
		t.Errorf("the id is %q", id)
	}
}
