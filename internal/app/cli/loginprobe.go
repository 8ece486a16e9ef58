package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/http"
)

// probe goes as far as tools/list, so that the transport stores the challenge of
// a server that lets anyone make the handshake. It goes without a host, whose
// catalogue might answer in the server's place.
func probe(ctx context.Context, stateDir string, settings json.RawMessage) error {
	conn, err := http.Transport{}.Connect(ctx, shared.ConnectRequest{Settings: settings, StateDir: stateDir})
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, config.DefaultConnectTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	p := prober{conn: conn}
	err = p.listModern()
	if failure, ok := errors.AsType[*shared.Failure](err); err != nil && (!ok || failure.Kind == shared.Rejected) {
		err = p.listLegacy()
	}
	if ctx.Err() != nil {
		return errors.New("the server did not answer in time")
	}
	return err
}

type prober struct {
	conn     shared.Conn
	revision string
	seq      uint64
}

func (p *prober) listModern() error {
	p.revision = mcp.Modern
	meta := rawjson.Object(mcp.MetaRevision, rawjson.String(mcp.Modern)).With(mcp.MetaCapabilities, rawjson.Value(noCapabilities)).With(mcp.MetaClientInfo, mcp.OwnInfo())
	identity, err := p.request(mcp.Discover, rawjson.Object(mcp.Meta, meta))
	switch {
	case err != nil:
		return err
	case !identity.Get("supportedVersions").IsArray():
		return errors.New("not a modern server")
	}
	return p.list(rawjson.Object(mcp.Meta, meta))
}

func (p *prober) listLegacy() error {
	p.revision = ""
	identity, err := p.request(mcp.Initialize, legacyHello(noCapabilities))
	if err != nil {
		return err
	}
	p.revision = identity.Get("protocolVersion").Text()
	if err := p.send(jsonrpc.Notification(mcp.Initialized, nil)); err != nil {
		return err
	}
	return p.list(nil)
}

func (p *prober) list(params rawjson.Value) error {
	if _, err := p.request(mcp.Tools.Method(), params); jsonrpc.Code(err) != jsonrpc.CodeMethodNotFound {
		return err
	}
	return nil
}

func (p *prober) send(msg jsonrpc.Message) error {
	p.seq++
	return p.conn.Send(shared.Outgoing{Seq: p.seq, Data: msg.Raw, Revision: p.revision, Metadata: map[string]string{"Mcp-Method": msg.Method}})
}

func (p *prober) request(method string, params rawjson.Value) (rawjson.Value, error) {
	if err := p.send(jsonrpc.Request(rawjson.Int(int64(p.seq+1)), method, params)); err != nil {
		return nil, err
	}
	for {
		in, err := p.conn.Receive()
		if err != nil {
			return nil, err
		}
		switch msg := jsonrpc.Split(in.Data); {
		case in.Failure != nil:
			return nil, in.Failure
		case in.Seq == p.seq && msg.IsResponse():
			return msg.Result, msg.Err()
		}
	}
}
