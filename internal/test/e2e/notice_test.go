//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func tellsModel(result rawjson.Value) bool {
	return strings.Contains(result.Get("structuredContent", "mcpherd_notice").Text(), "restarted")
}

func TestTheNoticeWaitsForAResultThatAModelReads(t *testing.T) {
	f := newFixture(t)
	host := f.run(f.server("s", "-era", "modern"), "--restart-notice")
	host.UseModern(`{"elicitation":{}}`)
	host.CallTool("echo", "{}")
	host.TryTool("crash", "{}")

	host.Result("resources/read", `{"uri":"test://greeting"}`)
	wantEqual(t, "the result's type", host.CallTool("elicit", "{}").Get("resultType").Text(), "input_required")
	wantEqual(t, "the next tells the model", tellsModel(host.CallTool("echo", "{}")), true)
	wantEqual(t, "the one after it does", tellsModel(host.CallTool("echo", "{}")), false)
}

func TestTheNoticeFitsWhatWasListedBeforeAReload(t *testing.T) {
	d := newDesk(t)
	s := d.server("s", "-output-schema", `{"type":"object","additionalProperties":false}`)
	d.configure(s)
	client := d.connect("s")
	client.ToolNames()
	afterACrash := func() rawjson.Value {
		client.CallTool("echo", "{}")
		client.TryTool("crash", "{}")
		return client.CallTool("echo", "{}")
	}

	s.serverHCL = lifecycle("restart_notice = true")
	d.configure(s)
	d.must("reload")
	client.AwaitMethod("notifications/tools/list_changed")
	result := afterACrash()
	wantEqual(t, "the structure, to the old list", string(result.Get("structuredContent")), "{}")
	wantPhrases(t, testkit.Text(result), "restarted")

	wantPhrases(t, string(client.Result("tools/list", "")), "mcpherd_notice")
	wantEqual(t, "the structure tells the model, to the new list", tellsModel(afterACrash()), true)
}
