package gateway_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const (
	elicit    = `"method":"elicitation/create","params":{"message":"?"}`
	elicitURL = `"method":"elicitation/create","params":{"mode":"url","url":"https://example.com","elicitationId":"e"}`
	listRoots = `"method":"roots/list"`
	accept    = `{"action":"accept"}`
	forms     = `{"elicitation":{}}`

	// What three well-known clients declare.
	claudeCode = `{"roots":{"listChanged":true},"elicitation":{"form":{},"url":{}}}`
	codex      = `{"experimental":{"codex/auth-change":{}},"extensions":{"codex/connection-lease":{}},"elicitation":{"form":{},"url":{}}}`
	gemini     = `{"roots":{"listChanged":true}}`
)

func roots(uri string) string { return fmt.Sprintf(`{"roots":[{"uri":%q}]}`, uri) }

func TestUnlikeClientsShareAServerThatAsksForNothing(t *testing.T) {
	for first := range 3 {
		inWorld(t, func(w *world) {
			joins := []func() *client{
				func() *client { return w.modern("s", claudeCode) }, func() *client { return w.modern("s", codex) }, func() *client { return w.legacy("s", gemini) },
			}
			for n := range 3 {
				c := joins[(first+n)%3]()
				w.want("the process", c.pid("t"), 1)
				w.want("requests for roots", len(c.heard(mcp.ListRoots)), 0)
			}
			_, err := w.g.Check(context.Background(), gateway.Client{Server: "s"})
			w.want("the check, and the starts", []any{err, len(w.started())}, "[<nil> 1]")
		}, plain)
	}
}

func TestAServerIsSpokenToInEachClientsEra(t *testing.T) {
	for _, modernFirst := range []bool{true, false} {
		for eras, want := range map[string]string{"both": "[true false]", "legacy": "[false false]", "modern": "[true true]"} {
			inWorld(t, func(w *world) {
				if modernFirst {
					w.modern("s", "{}")
				}
				legacy, modern := w.legacy("s", "{}"), w.modern("s", "{}")
				w.want("which calls were modern", []bool{modern.call("t", order{}).result().Get("modern").IsTrue(), legacy.call("t", order{}).result().Get("modern").IsTrue()}, want)
				w.want("starts", len(w.started()), 1)
			}, server("s", kind{Eras: eras}))
		}
	}
}

func TestAServerThatDiesOfDiscoverCostsNoCallAndOnlyOnce(t *testing.T) {
	for _, legacyFirst := range []bool{true, false} {
		inWorld(t, func(w *world) {
			if legacyFirst {
				w.legacy("s", "{}").pid("t")
			}
			w.want("the process", w.modern("s", "{}").pid("t"), 2)
			w.restartHost()
			w.want("the next host's", w.modern("s", "{}").pid("t"), 3)
		}, server("s", kind{DiesOf: mcp.Discover}))
	}
}

func TestAClientIsNotAskedWhatItCannotAnswerAndThenGetsAServerThatKnows(t *testing.T) {
	inWorld(t, func(w *world) {
		able, limited := w.legacy("s", claudeCode), w.legacy("s", forms)
		call := able.call("t", order{Ask: elicitURL})
		pass(time.Second)
		able.answer(mcp.Elicit, accept)
		w.wantIn("the able client's call", call.result(), accept)

		w.wantIn("the other's", limited.call("t", order{Ask: elicitURL}).result(), "does not support elicitation by URL")
		w.want("the processes after that", []string{able.pid("t"), limited.pid("t")}, "[1 2]")
		w.want("the second's offer", string(w.started()[1].offer.Get("elicitation")), `{"form":{}}`)
	}, plain)
}

func TestAServerStartedForAClientWithFormsOnlyIsOfferedNoMore(t *testing.T) {
	inWorld(t, func(w *world) {
		w.want("the processes", []string{w.legacy("s", forms).pid("t"), w.legacy("s", "{}").pid("t"), w.legacy("s", claudeCode).pid("t")}, "[1 1 2]")
		w.want("the first's offer", string(w.started()[0].offer.Get("elicitation")), `{"form":{}}`)
	}, plain)
}
