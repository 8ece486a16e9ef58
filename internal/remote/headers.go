package remote

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const maxHeaderFileSize = 1 << 20

// ReadHeaders reads lines of "Name: value", of which the last for a name counts.
// Its errors quote nothing of a line, as any may be a secret.
func ReadHeaders(path string) (http.Header, error) {
	text, err := textfile.Read(path, maxHeaderFileSize)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for i, line := range strings.Split(string(text), "\n") {
		name, value, ok := strings.Cut(line, ":")
		switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
		case name == "" && !ok, strings.HasPrefix(name, "#"):
		case ok && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value):
			header.Set(name, value)
		default:
			return nil, fmt.Errorf("%s:%d is not of the form Name: value", path, i+1)
		}
	}
	return header, nil
}

// header lets the headers setting win over the file.
func (s Settings) header() (http.Header, error) {
	own, err := ParseHeaders(s.Headers)
	if err != nil || s.HeaderFile == "" {
		return own, err
	}
	header, err := ReadHeaders(s.HeaderFile)
	if err != nil {
		return nil, fmt.Errorf("header_file: %w", err)
	}
	maps.Copy(header, own)
	return header, nil
}

// ParseHeaders trims each value, since a token read from a file ends in a newline.
func ParseHeaders(values map[string]string) (http.Header, error) {
	header := make(http.Header, len(values))
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := strings.Trim(values[name], " \t\r\n")
		// What follows a bad character may be a value, as in "Name: secret".
		switch bad := strings.IndexFunc(name, func(r rune) bool { return !httpguts.IsTokenRune(r) }); {
		case name == "":
			errs = append(errs, errors.New("a header has an empty name"))
		case bad >= 0:
			errs = append(errs, fmt.Errorf("the header name that starts %q has the character %q, which is not allowed", name[:bad], []rune(name[bad:])[0]))
		case !httpguts.ValidHeaderFieldValue(value):
			errs = append(errs, fmt.Errorf("the value of the header %s has a line break or another control character", name))
		case header.Values(name) != nil:
			errs = append(errs, fmt.Errorf("the header %s is given twice; names ignore case", name))
		default:
			header.Set(name, value)
		}
	}
	return header, errors.Join(errs...)
}

// isManaged reports whether a header, by its canonical name, is one that would
// break the protocol if a user set it.
func isManaged(name string) bool {
	switch name {
	case "Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "Transfer-Encoding", "Upgrade",
		mcp.HeaderSession, mcp.HeaderRevision, "Last-Event-Id":
		return true
	}
	return false
}
