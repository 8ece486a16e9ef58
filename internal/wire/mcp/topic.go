package mcp

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// The kinds of topic, each as its member of a subscriptions/listen filter.
const (
	ResourceTopic = "resourceSubscriptions"
	TaskTopic     = "taskIds"
)

// A Topic is a resource or a task that a client can watch.
type Topic struct{ Kind, Name string }

// TopicOf returns what a notification is an update of, if it is one.
func TopicOf(msg jsonrpc.Message) (Topic, bool) {
	switch msg.Method {
	case ResourceUpdated:
		return Topic{ResourceTopic, msg.Params.Get("uri").Text()}, true
	case TaskUpdated:
		return Topic{TaskTopic, msg.Params.Get("taskId").Text()}, true
	}
	return Topic{}, false
}

// Within reports whether t is one of the topics, or a part of a resource that is.
func (t Topic) Within(watched []Topic) bool {
	return slices.ContainsFunc(watched, func(whole Topic) bool {
		part, ok := strings.CutPrefix(t.Name, strings.TrimSuffix(whole.Name, "/"))
		return t == whole || ok && t.Kind == ResourceTopic && whole.Kind == t.Kind && (part == "" || strings.ContainsAny(part[:1], "/#?"))
	})
}

// WithTopics adds topics to a filter.
func WithTopics(filter rawjson.Value, topics []Topic) rawjson.Value {
	for _, kind := range []string{ResourceTopic, TaskTopic} {
		var names []string
		for _, topic := range topics {
			if topic.Kind == kind {
				names = append(names, topic.Name)
			}
		}
		if slices.Sort(names); len(names) > 0 {
			filter = filter.With(kind, rawjson.Strings(names))
		}
	}
	return filter
}
