package remote

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Reason finds the explanation in the body of a refusal: OAuth's, JSON-RPC's, that
// of a web framework, or plain text. A page has none. It is for [Server.Quote].
func Reason(body []byte) string {
	body = bytes.TrimSpace(body)
	object, err := rawjson.Validate(body)
	switch {
	case err == nil:
		return cmp.Or(reasonIn(object), reasonIn(object.Get("error")), reasonIn(first(object.Get("errors"))))
	case bytes.IndexAny(body, "<{[") == 0, !utf8.Valid(body):
		return ""
	}
	return string(body)
}

func reasonIn(v rawjson.Value) string {
	words := []string{v.Text(), v.Get("error").Text()}
	for _, name := range []string{"error_description", "error_message", "errorSummary", "message", "detail"} {
		if text := v.Get(name).Text(); text != "" {
			words = append(words, text)
			break
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func first(array rawjson.Value) rawjson.Value {
	for element := range array.Elements() {
		return element
	}
	return nil
}

// Status uses our words for a status, not the server's.
func Status(code int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
}
