package mcp

import (
	"bytes"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// IsToolError reports whether a tool's result has isError set. A large one is read
// only if it says so near one of its ends, where SDKs put that member.
func IsToolError(result rawjson.Value) bool {
	const end = 32 << 10
	says := func(part []byte) bool {
		return bytes.Contains(part, []byte(`"isError":true`)) || bytes.Contains(part, []byte(`"isError": true`))
	}
	return (len(result) <= 2*end || says(result[:end]) || says(result[len(result)-end:])) && result.Get("isError").IsTrue()
}
