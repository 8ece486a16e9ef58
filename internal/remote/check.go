package remote

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/mcpherd/mcpherd/shared"
)

// Check returns what [Parse] would refuse without reading a file, in settings that
// fit the schema.
func Check(raw json.RawMessage) (found []shared.Problem) {
	blame := func(field string, err error) {
		if err != nil {
			for message := range strings.SplitSeq(err.Error(), "\n") {
				found = append(found, shared.Problem{Field: field, Message: message})
			}
		}
	}
	var s Settings
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, &s)); ok {
		blame(mismatch.Field, errors.New("must be a whole number")) // The schema says no more than "number".
	}
	_, err := ParseURL(s.URL)
	blame("url", err)
	_, err = ParseHeaders(s.Headers)
	blame("headers", err)
	if s.ClientCert == "" && s.ClientKey != "" {
		blame("client_cert", errKeyAlone)
	}
	return append(found, s.OAuth.problems()...)
}
