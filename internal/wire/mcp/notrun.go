package mcp

import (
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// DataNotRun is the member of an error's data by which a host that is stopping
// says that no server got the request, so that it is safe to send again.
const DataNotRun = "mcpherd/notRun"

// NotRunError is the error that [NotRun] recognises.
func NotRunError() error {
	return &jsonrpc.Error{
		Code: jsonrpc.CodeInternalError, Message: "the host is shutting down; the request was not sent",
		Data: rawjson.Object(DataNotRun, rawjson.Value("true")),
	}
}

// NotRun reports whether a response is a stopping host's refusal.
func NotRun(response jsonrpc.Message) bool { return response.Error.Get("data", DataNotRun).IsTrue() }
