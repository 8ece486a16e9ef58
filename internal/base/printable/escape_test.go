package printable_test

import (
	"encoding/json"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const hidden = "é\x7f\u009b\u202e\u200b\u00a0\ufe0f\u3164\U000e0041 字"

func TestVisibleSpellsOutWhatDoesNotShow(t *testing.T) {
	want := "<U+001B>é<U+007F><U+009B><U+202E><U+200B><U+00A0><U+FE0F><U+3164><U+E0041> 字"
	if got := printable.Visible("\x1b" + hidden); got != want {
		t.Errorf("got %s", got)
	}
}

func TestJSONEscapesWithoutChangingTheValue(t *testing.T) {
	escaped := printable.JSON([]byte("\"" + hidden + "\"\n"))
	var value string
	err := json.Unmarshal(escaped, &value)
	if err != nil || value != hidden || string(escaped) != `"é\u007f\u009b\u202e\u200b\u00a0\ufe0f\u3164\udb40\udc41 字"`+"\n" {
		t.Errorf("got %s, error %v", escaped, err)
	}
}
