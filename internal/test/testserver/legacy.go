package testserver

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const lastLegacyRevision = "2025-11-25"

func (r *request) handshake() (rawjson.Value, error) {
	revision := r.Params.Get("protocolVersion").Text()
	if r.opts.era == "modern" {
		return nil, unsupportedVersion(revision)
	}
	if !slices.Contains([]string{"2024-11-05", "2025-03-26", "2025-06-18"}, revision) {
		revision = lastLegacyRevision
	}
	revision = cmp.Or(r.opts.revision, revision)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.initialize != nil {
		complain(errors.New("fatal: initialized twice"))
		r.exit(1)
	}
	r.initialize, r.revision = orDefault(r.Params, "{}"), revision

	offer := r.offer()
	if revision == lastLegacyRevision && slices.Contains(r.tools, "task") {
		offer = offer.With("tasks", rawjson.Value(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`))
	}
	return rawjson.Object("protocolVersion", rawjson.String(revision)).
		With("capabilities", offer).
		With("serverInfo", r.identity()).
		With("instructions", r.instructions()), nil
}

func (r *request) admitLegacy() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.Method == "server/discover":
		return r.methodNotFound()
	case r.initialize == nil && r.Method != "ping":
		return jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%s came before initialize", r.Method)
	}
	r.clientInfo, r.capabilities = r.initialize.Get("clientInfo"), r.initialize.Get("capabilities")
	return nil
}

func (r *request) dispatchLegacy(ctx context.Context) (rawjson.Value, error) {
	switch r.Method {
	case "ping":
	case "logging/setLevel":
		level := r.Params.Get("level").Text()
		if severity(level) < 0 {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "unknown log level %q", level)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.logLevel = level
	case "resources/subscribe", "resources/unsubscribe":
		r.mu.Lock()
		defer r.mu.Unlock()
		r.subscriptions[r.Params.Get("uri").Text()] = r.Method == "resources/subscribe"
	case "tasks/list":
		return r.listTasks(), nil
	case "tasks/get", "tasks/result", "tasks/cancel":
		return r.useTask(ctx)
	default:
		return nil, r.methodNotFound()
	}
	return rawjson.Value("{}"), nil
}
