package gateway

import (
	"context"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// settingPatience is how long a server gets to accept a level or a subscription.
const settingPatience = 5 * time.Second

// setLevel starts no server. A legacy server is given the most verbose level
// that any client has asked for, and each client is sent what it wants of that.
func (s *Session) setLevel(r *request) {
	level := mcp.Level(r.Params.Get("level").Text())
	if !level.Valid() {
		r.fail(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%.50q is not a log level", level))
		return
	}
	s.mu.Lock()
	s.hello.Level = level
	s.mu.Unlock()
	for _, b := range s.currentView().bindings {
		if sh := b.share.Load(); sh.levelTooQuiet(level) {
			go sh.raiseRunningLevel(level)
		}
	}
	r.reply(rawjson.Value("{}"))
}

func (sh *share) levelTooQuiet(level mcp.Level) bool {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	l := sh.link
	return l != nil && level != "" && (l.level == "" || !l.level.Admits(level)) &&
		sh.entry != nil && !sh.entry.IsModern() && sh.entry.Can("logging")
}

func (sh *share) raiseRunningLevel(level mcp.Level) {
	if l := sh.running(); l != nil {
		l.raiseLevel(l.peer.Context(), level)
	}
}

func (l *link) raiseLevel(ctx context.Context, level mcp.Level) {
	l.setting.Lock()
	defer l.setting.Unlock()
	if !l.levelTooQuiet(level) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settingPatience)
	defer cancel()
	if _, err := l.peer.Request(ctx, mcp.SetLevel, rawjson.Object("level", rawjson.String(string(level)))); err != nil {
		l.logger.Debug("could not set its log level", "error", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.level = level
}
