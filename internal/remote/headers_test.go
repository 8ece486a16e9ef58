package remote

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAHeaderFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "headers")
	settings := func(text string) string {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf(`{"url":"https://mcp.invalid","header_file":%q,"headers":{"x-site":"own"}}`, path)
	}
	s := parse(t, settings("\uFEFF# note: a\r\n\r\nX-Site: file\r\nAuthorization: old\r\n authorization:Bearer s3:cret \r\n"))
	if s.Header.Get("X-Site") != "own" || s.Header.Get("Authorization") != "Bearer s3:cret" || s.Quote("s3:cret") != hiddenValue {
		t.Errorf("got %v", s.Header)
	}
	for _, line := range []string{"s3cret", "Bearer s3cret: x", ": s3cret", "A: s3cret\x1b"} {
		_, err := Parse([]byte(settings("\n"+line)), io.Discard)
		if got := fmt.Sprint(err); !strings.Contains(got, "headers:2 ") || strings.Contains(got, "s3cret") {
			t.Errorf("%q: got %s", line, got)
		}
	}
}
