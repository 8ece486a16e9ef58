package mcpclient

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/internal/wire/talk"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/http"
)

// Probe takes a remote server as far as tools/list, so that the transport stores
// the challenge of one that lets anyone make the handshake. It goes without a
// host, whose catalogue might answer in the server's place.
func Probe(ctx context.Context, stateDir string, settings json.RawMessage) error {
	conn, err := http.Transport{}.Connect(ctx, shared.ConnectRequest{Settings: settings, StateDir: stateDir})
	if err != nil {
		return err
	}
	client := talk.New(conn)
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, config.DefaultConnectTimeout)
	defer cancel()

	err = listAsModern(ctx, client)
	if failure, ok := errors.AsType[*shared.Failure](err); err != nil && (!ok || failure.Kind == shared.Rejected) {
		err = listAsLegacy(ctx, client, talk.NoCapabilities)
	}
	if ctx.Err() != nil {
		return errors.New("the server did not answer in time")
	}
	return err
}

func listAsModern(ctx context.Context, client *talk.Client) error {
	client.SetRevision(mcp.Modern)
	meta := rawjson.Object(mcp.MetaRevision, rawjson.String(mcp.Modern)).With(mcp.MetaCapabilities, rawjson.Value(talk.NoCapabilities)).With(mcp.MetaClientInfo, mcp.OwnInfo())
	params := rawjson.Object(mcp.Meta, meta)
	identity, err := client.Request(ctx, mcp.Discover, params)
	if err != nil {
		return err
	}
	if !identity.Get("supportedVersions").IsArray() {
		return errors.New("not a modern server")
	}
	_, err = client.ListTools(ctx, params)
	return err
}
