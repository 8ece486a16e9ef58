package upstream_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream"
	"github.com/mcpherd/mcpherd/host/internal/upstream/upstreamtest"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// soon is longer than any grace, and far shorter than a timeout.
	soon     = 5 * time.Second
	diskFull = `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"disk full"}}`
)

// ask makes a request, and returns what reports its result or error so far.
func (r *rig) ask(t *testing.T) func() string {
	outcome := make(chan string, 1)
	go func() {
		result, err := r.Request(t.Context(), mcp.CallTool, nil)
		if err != nil {
			result = []byte(err.Error())
		}
		outcome <- string(result)
	}()
	synctest.Wait()
	return func() string {
		time.Sleep(soon)
		select {
		case got := <-outcome:
			return got
		default:
			return "waiting"
		}
	}
}

func (r *rig) say(lines string) {
	for line := range strings.SplitSeq(lines, "\n") {
		r.conn.Sayf("%s", strings.TrimSpace(line))
	}
	synctest.Wait()
}

func expectMention(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %s, want mention of %s", got, want)
	}
}

func TestABrokenAnswerIsReadOrNamed(t *testing.T) {
	const head, good = `{"jsonrpc":"2.0","id":1,"result":`, `{"jsonrpc":"2.0","id":1,"result":{"good":1}}`
	for name, tc := range map[string]struct{ lines, want string }{
		"raw controls":       {head + "{\"a\":\"\\\"\t\x1b\\\\\",\t\"b\":1}}", "{\"a\":\"\\\"\\u0009\\u001b\\\\\",\t\"b\":1}"},
		"text after it":      {good + "done", `{"good":1}`},
		"two on a line":      {`{"jsonrpc":"2.0","method":"news"}` + good, `{"good":1}`},
		"indented":           {"{\n\"jsonrpc\": \"2.0\",\n\"result\": {\n\"a\": [\n{},\n\"{\"\n]\n},\n\"id\": 1\n}", `{"a": [{},"{"]}`},
		"after a lone brace": {"{\n" + good, `{"good":1}`},
		"a print before it":  {"{'jsonrpc': '2.0', 'id': 1, 'result': {}}\nsending " + good[:40] + "...\n" + good, `{"good":1}`},

		"NaN":               {head + `{"mean":NaN}}`, `not JSON: byte 41 begins "NaN}}"`},
		"Infinity, id last": {`{"result":{"a":[Infinity]},"jsonrpc":"2.0","id":1}`, `"Infinity`},
		"no jsonrpc":        {`{"id":1,"result":{"a":NaN}}`, `"NaN`},
		"a Windows path":    {head + `{"a":"C:\Users"}}`, `"Users`},
		"a raw newline":     {head + "{\"a\":\"b\nc\"}}", "its line ends early"},
		"a Python dict":     {"{'jsonrpc': '2.0', 'id': 1, 'result': {}}", "not JSON: byte 1"},
		"too deep":          {head + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + "}", "1000 levels"},
		"empty":             {`{"jsonrpc":"2.0","id":1}`, "neither a result nor an error"},
		"UTF-16":            {strings.Join(strings.Split(good, ""), "\x00"), "UTF-16"},

		"error, null id":  {diskFull, "disk full"},
		"error, empty id": {strings.Replace(diskFull, "null", `""`, 1), "disk full"},
		"error, no id":    {strings.Replace(diskFull, `"id":null,`, "", 1), "disk full"},
		"result, no id":   {`{"jsonrpc":"2.0","result":{"a":1}}`, "has no id"},
		"a wrong id":      {fmt.Sprintf(answer, `"abc"`), `has the id "abc"`},
		"the next id":     {fmt.Sprintf(answer, 2), `has the id 2`},

		"a JSON log":         {`{"level":50,"id":1,"msg":NaN}` + "\n" + `{"error":"retrying"}`, "waiting"},
		"an echo, cut short": {`got {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"error":`, "waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				outcome := r.ask(t)
				r.say(tc.lines)
				expectMention(t, outcome(), tc.want)
				r.expectSent(t, mcp.CallTool)
			})
		})
	}
}

func TestAnErrorWithNoIDGoesToTheCallThatIsLeft(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		first, _ := r.ask(t), r.ask(t)
		r.say(diskFull)
		later := r.ask(t)
		expectMention(t, first(), "waiting")
		r.say(fmt.Sprintf(answer, 2))
		expectMention(t, first(), "disk full")
		expectMention(t, later(), "waiting")
	})
}

func TestErrorsWithNoIDAreNotDealtOutByGuess(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		first, second := r.ask(t), r.ask(t)
		r.say(diskFull + "\n" + diskFull)
		expectMention(t, first(), "errors with no id in its log")
		expectMention(t, second(), "errors with no id in its log")
	})
}

func TestAnAnswerToSomethingElseSparesASlowCall(t *testing.T) {
	for _, line := range []string{
		fmt.Sprintf(answer, "null"), fmt.Sprintf(answer, 2),
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"no"}}`,
		`{"jsonrpc":"2.0","error":{"code":-32603,"message":"unknown: notifications/initialized"}}`,
	} {
		onFakeClock(t, nil, func(t *testing.T, r *rig) {
			r.Post(jsonrpc.Notification(mcp.Initialized, nil))
			r.ask(t)
			slow := r.ask(t)
			r.say(line + "\n" + fmt.Sprintf(answer, 2))
			expectMention(t, slow(), "waiting")
		})
	}
}

func TestAServersUnreadableRequestIsRefused(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.say(`{"jsonrpc":"2.0","id":"q","method":"sampling/createMessage","params":{"temperature":NaN}}`)
		expectMention(t, string(r.conn.Sent()[0].Data), `"id":"q","error":{"code":-32700`)
	})
}

func TestAServerThatRefusesOtherRevisionsIsAskedForItsOwn(t *testing.T) {
	self := mcp.Client{Revision: mcp.LatestLegacy, Info: rawjson.Value("{}"), Capabilities: rawjson.Value("{}")}
	for refusal, want := range map[string]struct {
		asked    int
		revision string
	}{
		`"message":"no","data":{"supported":["2024-11-05"],"requested":"2025-11-25"}`: {2, "2024-11-05"},
		`"message":"expected 2024-11-05"`:                                             {2, "2024-11-05"},
		`"message":"Unsupported protocol version"`:                                    {4, "2024-11-05"},
		`"message":"bad version","data":{"supported":["2026-07-28"]}`:                 {1, ""},
		`"message":"no API key"`:                                                      {1, ""},
	} {
		asked := 0
		script := func(c *upstreamtest.Conn, m jsonrpc.Message) {
			if asked++; m.Params.Get("protocolVersion").Is("2024-11-05") {
				c.Answer(m, `{"protocolVersion":"2024-11-05"}`)
			} else {
				c.Sayf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,%s}}`, m.ID, refusal)
			}
		}
		onFakeClock(t, script, func(t *testing.T, r *rig) {
			if _, err := r.Handshake(t.Context(), self, upstream.Legacy); asked != want.asked || r.Revision() != want.revision {
				t.Errorf("%s: asked %d times, and got %q, %v", refusal, asked, r.Revision(), err)
			}
		})
	}
}

func TestAServerThatNeverSpeaksMayWantOtherFraming(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		_, err := r.Handshake(ctx, mcp.Client{Revision: mcp.LatestLegacy}, upstream.Legacy)
		expectMention(t, fmt.Sprint(err), "Content-Length")
	})
}
