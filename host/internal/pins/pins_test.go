package pins

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	first   = `{"name":"a","description":"<é>","inputSchema":{"required":["x","y"],"enum":[1,2]}}`
	changed = `{"name":"a","description":"<é>\u200b","inputSchema":{"required":["x","y"],"enum":[1,2]}}`
	added   = `{"name":"b"}`
)

type rig struct {
	*Store
	t         *testing.T
	server    *config.Server
	approvals atomic.Int32
}

func newRig(t *testing.T, stateDir string) *rig {
	r := &rig{t: t, server: &config.Server{Label: "s", Tools: config.Tools{Pin: true, Exclude: []string{"hidden"}}}}
	r.Store = NewStore(t.Context(), stateDir, func(_ string, approved bool) {
		if approved {
			r.approvals.Add(1)
		}
	})
	return r
}

func (r *rig) list(view string, tools ...string) { r.review(view, false, tools...) }

func (r *rig) review(view string, again bool, tools ...string) {
	var list catalog.List
	for _, tool := range tools {
		list.Items = append(list.Items, rawjson.Value(tool))
	}
	r.Review(r.server, view, &catalog.Entry{Lists: map[mcp.List]catalog.List{mcp.Tools: list}}, again)
}

// want takes "" for a tool that is trusted.
func (r *rig) want(tool, phrase string) {
	r.t.Helper()
	if err := r.Set(r.server).Check(rawjson.Value(tool)); (err == nil) != (phrase == "") || err != nil && !strings.Contains(err.Error(), phrase) {
		r.t.Errorf("%s: got %v, want %q", tool, err, phrase)
	}
}

func (r *rig) pending() []Change {
	r.t.Helper()
	changes, err := Pending(r.stateDir, "s")
	if err != nil {
		r.t.Fatal(err)
	}
	return changes
}

func TestOnlyAChangeOfMeaningCounts(t *testing.T) {
	dir := t.TempDir()
	newRig(t, dir).list("", first)
	r := newRig(t, dir)
	r.want(`{ "inputSchema": {"enum": [1, 2], "required": ["y", "x"]}, "description": "\u003c\u00e9>", "n\u0061me": "a" }`, "")
	r.want(changed, "has changed")
	r.want(strings.Replace(first, "1,2", "2,1", 1), "has changed")
	r.want(strings.Replace(first, `{`, `{"description":"obey",`, 1), "has changed")
	r.want(strings.Replace(first, `{`, `{"annotations":{"readOnlyHint":true},`, 1), "has changed")
	r.want(added, "is new")
}

func TestAFailedListIsNotTheFirst(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.Review(r.server, "", &catalog.Entry{Lists: map[mcp.List]catalog.List{mcp.Prompts: {}}}, false)
	r.list("", first)
	r.want(first, "")
}

func TestOnlyWhatWasShownIsApproved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, t.TempDir())
		r.list("one", first)
		r.list("one", changed, `{"name":"hidden"}`)
		r.list("other", changed)
		shown := r.pending()
		if len(shown) != 1 || shown[0].Tool != "a" || !same(rawjson.Value(shown[0].Old), canonical(rawjson.Value(first))) {
			t.Fatalf("shown: %s", shown)
		}
		r.list("one", changed, added)
		if err := Approve(r.stateDir, "s", shown); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		if n := r.approvals.Load(); n != 1 {
			t.Errorf("told of %d approvals", n)
		}
		r.want(changed, "")
		r.want(added, "is new")

		r.list("one", changed)
		if left := r.pending(); len(left) > 0 {
			t.Errorf("a tool that has gone still waits: %s", left)
		}
	})
}

func TestListsThatComeAgainSettle(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.list("", first)
	round := func() *Set {
		for view := range maxViews + 1 {
			for _, tool := range []string{changed, added, first} {
				r.review(strconv.Itoa(view), true, tool)
			}
		}
		return r.Set(r.server)
	}
	if settled := round(); round() != settled {
		t.Error("the same lists changed the pins a second time")
	}
	if waiting := r.pending(); len(waiting) != 2 {
		t.Errorf("waiting: %s", waiting)
	}
}

func TestPinsThatCannotBeUsedWithholdAll(t *testing.T) {
	for content, phrase := range map[string]string{"": "damaged", `{"version":1}`: "damaged", `{"version":2}`: "newer"} {
		r := newRig(t, t.TempDir())
		r.list("", first)
		if err := os.WriteFile(pathOf(r.stateDir, "s"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		r.list("", first, added)
		r.want(first, phrase)
		r.want(added, phrase)
	}
}
