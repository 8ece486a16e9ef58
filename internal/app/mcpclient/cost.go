package mcpclient

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// A Cost is the size of some tools' definitions.
type Cost struct {
	Count int `json:"count"`
	// Bytes are those of their JSON, without white space.
	Bytes int `json:"bytes"`
	// Tokens estimates their part of each request to a model.
	Tokens int `json:"tokens"`
}

// Plus returns the sum.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.Count + other.Count, c.Bytes + other.Bytes, c.Tokens + other.Tokens}
}

// CostOf counts tokens only for what a model's API takes of a tool: one for four
// bytes of ASCII, and one for any other character.
func CostOf(tool rawjson.Value) Cost {
	quarters := 0
	for _, r := range tool.Get("name").Text() + tool.Get("description").Text() + compact(tool.Get("inputSchema")) {
		if quarters++; r >= utf8.RuneSelf {
			quarters += 3
		}
	}
	return Cost{Count: 1, Bytes: len(compact(tool)), Tokens: (quarters + 3) / 4}
}

func compact(value rawjson.Value) string {
	var out bytes.Buffer
	_ = json.Compact(&out, value) // It fails only for a member that is missing.
	return out.String()
}
