package proxy

import (
	"context"
	"fmt"
	"testing"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A follower is a request that wants progress, and keeps it.
type follower struct {
	Request
	heard []string
}

func (*follower) Context() context.Context { return context.Background() }
func (*follower) Params() rawjson.Value    { return rawjson.Value(`{"_meta":{"progressToken":"own"}}`) }

func (f *follower) Send(msg []byte) bool {
	f.heard = append(f.heard, string(rawjson.Value(msg).Get("params")))
	return true
}

func TestAClientHearsTheProgressThatItMissedWhileAway(t *testing.T) {
	const params = `{"progressToken":%s,"progress":%d}`
	var suspended Suspended
	c := &Call{target: &Target{}, first: &follower{}, suspended: &suspended, away: &absence{}}
	suspended.put("state", c)
	for step := range maxMissed + 1 {
		c.Progress(jsonrpc.Notification(mcp.Progress, fmt.Appendf(nil, params, "7", step)))
	}
	retry := &follower{}
	suspended.Resume("state", "", retry)
	if len(retry.heard) != maxMissed || retry.heard[0] != fmt.Sprintf(params, `"own"`, 1) {
		t.Errorf("heard %s", retry.heard)
	}
}
