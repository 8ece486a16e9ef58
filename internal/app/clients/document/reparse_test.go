package document_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

func TestARowOfChangesWritesWhatFreshParsesWould(t *testing.T) {
	const server = "{\n    \"servers\": {\"a\": {\"args\": [\"x\", /* Mine. */ \"y\"]}, // Mine.\n      \"b\": {\"args\": []}\n    }\n  }"
	source := "{\n  \"p\": 0,\n  \"q\": " + server + ",\n  \"p\": " + server + ",\n  \"r\": " + server + "\n}\n"
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for _, source := range []string{source, "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")} {
		d := parsed(t, document.JSON, source)
		var deletion, setting document.Change
		for range 500 {
			path := []string{pick("p", "q", "r"), "servers", pick("a", "b", "c")}
			value, undo := document.NewList(strings.Repeat("é", random.IntN(9))), random.IntN(3) == 0
			step := func(d *document.Document) (changed *document.Document, err error) {
				switch {
				case undo && setting.Path != nil && d.Root.Get(setting.Path[:3]...).Given():
					return d.Revert(setting)
				case undo && deletion.Path != nil && !d.Root.Get(deletion.Path...).Given():
					return d.Restore(deletion)
				case !d.Root.Get(path...).Given():
					return d.Insert(path, document.NewMap().With("args", value))
				case len(value.Children[0].Text) < 4:
					changed, deletion, err = d.Delete(path)
				case undo:
					return d, nil
				default:
					changed, setting, err = d.Set(append(path, "args"), value)
				}
				return changed, err
			}
			want, wantErr := step(parsed(t, document.JSON, d.Source()))
			got, err := step(d)
			if err != nil || wantErr != nil {
				t.Fatalf("%v, %v in\n%s", err, wantErr, d.Text())
			}
			if d = got; d.Source() != want.Source() || !d.Root.Equal(parsed(t, document.JSON, d.Source()).Root) {
				t.Fatalf("got\n%s\nwant\n%s", d.Text(), want.Text())
			}
		}
	}
}

func TestAChangeDoesNotParseTheHistoryAgain(t *testing.T) {
	allocations := func(history int) float64 {
		d := parsed(t, document.JSON, fmt.Sprintf(`{"servers": {"a": {}}, "history": [%s]}`, strings.Repeat(`{"said": "hello"},`, history)))
		return testing.AllocsPerRun(3, func() {
			changed, _, err := inserted(t, d, "b").Set([]string{"servers", "a", "command"}, document.NewString("x"))
			if err != nil {
				t.Fatal(err)
			}
			deleted(t, changed, "servers", "b")
		})
	}
	if short, long := allocations(1), allocations(5000); long > 2*short {
		t.Errorf("%.0f allocations beside a long history, and %.0f beside a short one", long, short)
	}
}
