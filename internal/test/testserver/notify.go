package testserver

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// severity ranks a log level. An unknown one is negative.
func severity(level string) int {
	return slices.Index([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level)
}

func (r *request) log(context.Context) (rawjson.Value, error) {
	if line := r.argument("stderr"); line.Exists() {
		fmt.Fprintln(os.Stderr, line.Text())
	}
	r.mu.Lock()
	wanted := severity(r.logLevel)
	r.mu.Unlock()
	if r.modern {
		wanted = severity(r.meta(metaLogLevel).Text())
	}
	level := orDefault(r.argument("level"), `"info"`)
	if wanted < 0 || severity(level.Text()) < wanted {
		return textResult("not logged"), nil
	}
	params := rawjson.Object("level", level).With("data", orDefault(r.argument("data"), `"a log message"`))
	r.send(jsonrpc.Notification("notifications/message", params))
	return textResult("logged"), nil
}

func (r *request) notify(context.Context) (rawjson.Value, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name := r.argument("add_tool").Text(); name != "" {
		r.tools = append(r.tools, name)
		r.listChanged("tools")
	}
	if list := r.argument("list").Text(); list != "" {
		r.listChanged(list)
	}
	if uri := r.argument("updated").Text(); uri != "" {
		r.resourceUpdated(uri)
	}
	return textResult("notified"), nil
}

// listChanged needs s.mu.
func (s *server) listChanged(list string) {
	method := "notifications/" + list + "/list_changed"
	if s.initialize != nil {
		s.send(jsonrpc.Notification(method, nil))
	}
	for id, filter := range s.listeners {
		if filter.Get(list + "ListChanged").IsTrue() {
			s.sendToListener(id, method, nil)
		}
	}
}

// resourceUpdated needs s.mu.
func (s *server) resourceUpdated(uri string) {
	const method = "notifications/resources/updated"
	params := rawjson.Object("uri", rawjson.String(uri))
	if s.subscriptions[uri] {
		s.send(jsonrpc.Notification(method, params))
	}
	for id, filter := range s.listeners {
		for wanted := range filter.Get("resourceSubscriptions").Elements() {
			if wanted.Is(uri) {
				s.sendToListener(id, method, params)
			}
		}
	}
}

func (s *server) sendToListener(id, method string, params rawjson.Value) {
	s.send(jsonrpc.Notification(method, params.Set(rawjson.Value(id), "_meta", metaSubscription)))
}
