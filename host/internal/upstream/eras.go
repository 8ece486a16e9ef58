package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// secondEraPatience is how long a server that is up gets to open in its other era.
const secondEraPatience = 2 * time.Second

// OpenOtherEra has a connection speak the era that its handshake did not, beside
// that, and returns the revision agreed. self.Revision is the legacy one to ask for.
// The error wraps [ErrTimeout] if the server did not answer.
func (p *Peer) OpenOtherEra(self mcp.Client) (revision string, err error) {
	ctx, cancel := context.WithTimeoutCause(p.life, secondEraPatience, fmt.Errorf("no answer (%w)", ErrTimeout))
	defer cancel()
	var identity rawjson.Value
	if !p.IsModern() {
		if identity, err = p.request(ctx, mcp.Discover, self.Stamp(nil)); includes(identity.Get("supportedVersions"), mcp.Modern) {
			return mcp.Modern, nil
		}
	} else if identity, err = p.request(ctx, mcp.Initialize, self.InitializeParams()); mcp.IsLegacy(identity.Get("protocolVersion").Text()) {
		p.Post(jsonrpc.Notification(mcp.Initialized, nil))
		return identity.Get("protocolVersion").Text(), nil
	}
	return "", errors.Join(errors.New("it speaks one era at a time"), err)
}
