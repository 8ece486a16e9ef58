package e2e

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// wantError fails the test unless the answer is an error that says each phrase.
func wantError(t *testing.T, answer jsonrpc.Message, phrases ...string) {
	t.Helper()
	err := answer.Err()
	if err == nil {
		t.Fatalf("got %.300s, want an error", answer.Raw)
	}
	wantPhrases(t, err.Error(), phrases...)
}

func wantCode(t *testing.T, answer jsonrpc.Message, code int64) {
	t.Helper()
	if jsonrpc.Code(answer.Err()) != code {
		t.Errorf("got %.300s, want the error %d", answer.Raw, code)
	}
}

// wantNothingUnasked fails the test if the client has been sent what it did not take.
func wantNothingUnasked(t *testing.T, client *testkit.Client) {
	t.Helper()
	for _, m := range client.Unclaimed() {
		t.Errorf("the client was sent %.300s", m.Raw)
	}
}

func restartReason(result rawjson.Value) string {
	return result.Get("_meta", "mcpherd/recycled", "reason").Text()
}

// membersOf joins one member of each element of an array.
func membersOf(array rawjson.Value, member string) string {
	var texts []string
	for element := range array.Elements() {
		texts = append(texts, element.Get(member).Text())
	}
	return strings.Join(texts, " ")
}
