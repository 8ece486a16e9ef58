package pluginrpc

import (
	"context"
	"io"
	"testing"

	"github.com/mcpherd/mcpherd/shared"
)

type connless struct{ typed }

func (connless) Connect(context.Context, shared.ConnectRequest) (conn shared.Conn, err error) {
	return conn, err
}

func TestAConnectThatGivesNothingFailsTheStart(t *testing.T) {
	if _, err := newServer(t.Context(), connless{}, io.Discard).connect(shared.ConnectRequest{Settings: []byte("{}")}); err == nil {
		t.Error("got no error")
	}
}
