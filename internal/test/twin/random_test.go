//go:build interop

package twin

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func TestRandomSessions(t *testing.T) {
	t.Parallel()
	seed, _ := strconv.ParseUint(os.Getenv("MCPHERD_TWIN_SEED"), 10, 64)
	for _, rests := range []bool{false, true} {
		for n, era := range []string{"legacy", "modern", "both"} {
			t.Run(fmt.Sprintf("%s,rests=%t", era, rests), func(t *testing.T) {
				t.Parallel()
				for client, modern := range []bool{false, true} {
					pairing{
						command:      []string{testkit.Server(t), "-era", era, "-page", "5"},
						modernClient: modern, modernServer: era == "modern" || era == "both" && modern,
						rests: rests, volatile: timestamps,
						script: func(s *session) { dice{rand.New(rand.NewPCG(seed, uint64(2*n+client)))}.play(s, rests) },
					}.compare(t)
				}
			})
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// play makes each move twice, in a random order. If the server may be stopped, no
// move leaves anything in its memory that mcpherd could not put back.
func (d dice) play(s *session, rests bool) {
	moves := d.moves(s)
	if !rests {
		moves = append(moves, d.statefulMoves(s)...)
	}
	s.setLevel("info")
	for half := range 2 {
		if half == 1 {
			s.rest()
			s.tool("echo", "{}")
		}
		for _, i := range d.Perm(len(moves)) {
			moves[i]()
		}
	}
	cancelACall(s)
	s.tool("echo", "{}")
}

func cancelACall(s *session) { s.tool("wait", `{"`+endless+`":true}`) }

func (d dice) moves(s *session) []func() {
	const greeting = "test://greeting"
	return []func(){
		func() { s.list(mcp.Tools) },
		func() { s.list(mcp.Lists()[d.IntN(len(mcp.Lists()))]) },
		func() { s.tool("echo", d.object(3)) },
		func() {
			s.tool("raw", `{"result":{"content":[],"isError":true,"_meta":{"a":1},"unknown":`+d.value(2)+`}}`)
		},
		func() {
			s.tool("raw", `{"error":{"message":"no","code":`+d.pick("-32602", "-32000", "7")+`,"data":`+d.value(2)+`}}`)
		},
		func() {
			s.tool("big", fmt.Sprintf(`{"bytes":%d,"escaped":true,"id_last":%s}`, d.IntN(200_000), d.pick("true", "false")))
		},
		func() { s.tool("wait", `{"ms":1}`) },
		func() {
			if !s.anonymous { // The server's next message might then be for somebody else.
				s.unrecorded(func() { cancelACall(s) })
			}
		},
		func() {
			s.tool("sample", `{"params":{"messages":[],"maxTokens":1,"metadata":`+d.object(2)+d.pick("", `,"tools":[]`)+`}}`)
		},
		func() { s.tool("elicit", "{}") },
		func() {
			s.tool("elicit", `{"params":{"mode":"url","message":`+d.text()+`,"url":"https://example.org/"}}`)
		},
		func() {
			if s.hasRoots() {
				s.tool("roots", "{}")
			}
		},
		func() { s.tool("log", `{"level":"`+d.pick("debug", "info", "error")+`","data":`+d.object(1)+`}`) },
		func() { s.tool("log", `{"level":"alert"}`) },
		func() { s.setLevel(d.pick("debug", "info", "error")) },
		func() { s.call("prompts/get", `{"name":"greet","arguments":{"name":`+d.text()+`}}`) },
		func() { s.read(d.pick(greeting, "test://items/7", "test://missing")) },
		func() {
			s.call("completion/complete", `{"ref":{"type":"ref/prompt","name":"greet"},"argument":{"name":"name","value":`+d.text()+`}}`)
		},
		func() { s.call("unheard/of", d.object(1)) },
		func() {
			s.watching(greeting, func() {
				s.tool("notify", `{"updated":"`+greeting+`"}`)
				s.expect("notifications/resources/updated")
			})
		},
	}
}

func (d dice) statefulMoves(s *session) []func() {
	return []func(){
		func() {
			s.watching("test://items/1", func() {
				name := fmt.Sprint("added_", d.Uint32())
				s.tool("notify", `{"add_tool":"`+name+`"}`)
				s.expect(mcp.Tools.Changed())
				s.tool(name, "{}")
			})
		},
		func() {
			if !s.modern && !s.bridged {
				task := s.call(mcp.CallTool, `{"name":"task","arguments":{"ms":1},"task":{"ttl":60000}}`).Get("task", "taskId")
				s.call("tasks/result", `{"taskId":`+string(task)+`}`)
				s.expect("notifications/tasks/status")
				s.call("tasks/get", `{"taskId":`+string(task)+`}`)
			}
		},
	}
}

// value returns JSON that would not survive being decoded and encoded again.
func (d dice) value(depth int) string {
	switch kind := d.IntN(4); {
	case depth > 0 && kind == 0:
		return d.object(depth - 1)
	case depth > 0 && kind == 1:
		return "[" + d.value(depth-1) + ", " + d.value(depth-1) + "]"
	case kind == 2:
		return d.text()
	}
	return d.pick("9007199254740993", "1.0", "-0", "1e400", "1E-2", "null", "true", "{ }")
}

func (d dice) object(depth int) string {
	var members []string
	for _, i := range d.Perm(5)[:1+d.IntN(4)] {
		members = append(members, []string{`"id"`, `"result"`, `"z"`, `"\u0061"`, `"name"`}[i]+d.pick(":", " : ")+d.value(depth))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (d dice) text() string {
	return d.pick(`""`, `"<é&世界>"`, `"\ud83d\ude00\/"`, `"a\nb\u2028"`, `"\"},\"id\":0}"`)
}
