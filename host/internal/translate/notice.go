package translate

import (
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// NoteRestart adds word of a restart to a result, for the client.
func NoteRestart(result rawjson.Value, reason string) rawjson.Value {
	return result.Set(rawjson.Object("reason", rawjson.String(reason)), mcp.Meta, "mcpherd/recycled")
}

// ReachesModel reports whether a tool's result is its outcome, and not a task or
// a request for input.
func ReachesModel(result rawjson.Value) bool {
	return result.Get("content").IsArray() || result.Get("structuredContent").Exists()
}

// TellModel adds word of a restart to a tool's result, for the model. Some clients
// show that only the content, and others only the structuredContent, so it goes in
// both. listed is the outputSchema that the client holds the result to.
func TellModel(result rawjson.Value, reason string, listed rawjson.Value) rawjson.Value {
	notice := fmt.Sprintf("Note: this server was restarted before this call (%s). "+
		"Whatever it held in memory from earlier calls, such as open pages or sessions, is gone.", reason)
	result = result.Set(rawjson.Array(append(slices.Collect(result.Get("content").Elements()), textBlock(notice))...), "content")

	structured := result.Get("structuredContent")
	if !structured.Exists() || !routing.AdmitsNotice(listed) {
		return result
	}
	if !structured.IsObject() {
		structured = rawjson.Object("result", structured)
	}
	// It goes first, since clients cut a long result's end.
	noted := rawjson.Object(routing.NoticeMember, rawjson.String(notice))
	if structured = structured.Delete(routing.NoticeMember); hasMembers(structured) {
		noted = slices.Concat(noted[:len(noted)-1], []byte(","), structured[1:])
	}
	return result.Set(noted, "structuredContent")
}

func hasMembers(object rawjson.Value) bool {
	for range object.Members() {
		return true
	}
	return false
}
