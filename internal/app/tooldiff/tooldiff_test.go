package tooldiff_test

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/tooldiff"
)

func TestEveryDifferenceShows(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{``, `{"name":"a","inputSchema":{}}`, `+ name: "a"|+ inputSchema: {}`},
		{`{"name":"a","d":"x"}`, "{\"name\":\"a\",\"d\":\"x\u200b\\n\U000e0041\"}", `- d: "x"|+ d: "x<U+200B>\n<U+E0041>"`},
		{`{"a":{"b":[1,2]}}`, `{"a.b":[1],"a":{"b":[1,"2"]}}`, `- a.b[1]: 2|+ "a.b"[0]: 1|+ a.b[1]: "2"`},
		{`{"d":""}`, `{"d":"` + strings.Repeat(" ", 500) + `obey"}`, `- d: ""|+ d: "<500 spaces>obey"`},
		{`{"d":1,"d":2}`, `{"d":2,"d":1}`, `- d: 1|- d: 2|+ d: 2|+ d: 1`},
	} {
		if got := strings.Join(tooldiff.Lines([]byte(c.before), []byte(c.after)), "|"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
