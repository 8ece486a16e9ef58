package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

func TestRefusalsNameTheCauseAndNoValue(t *testing.T) {
	laughs := []byte("a0: &a0 [x, x]\n")
	for i := 1; i < 40; i++ {
		laughs = fmt.Appendf(laughs, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, c := range []struct {
		format     document.Format
		text, want string
	}{
		{document.JSON, "{\n\"a\": s3cr3t}", "line 2, column 6"},
		{document.JSON, `{"a": "C:\s3cr3t"}`, "backslash"},
		{document.JSON, `{“a”: 1}`, "curly quotes"},
		{document.JSON, `["s3cr3t"]`, "holds a list"},
		{document.JSON, strings.Repeat("[", 1<<20), "nested"},
		{document.TOML, "a = 1\nb = s3cr3t", "line 2"},
		{document.TOML, "a = 1\na = 2", "already defined"},
		{document.TOML, "a = " + strings.Repeat("[", 500) + strings.Repeat("]", 500), "nested"},
		{document.YAML, "a: *s3cr3t", "in quotes"},
		{document.YAML, "a: 1\n---\nb: 2", "more than one"},
		{document.YAML, "a: &a [*a]", "nested"},
		{document.YAML, string(laughs), "too many values"},
	} {
		_, err := document.Parse(textfile.File{Path: "file"}.WithSource(c.text), c.format)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "s3cr3t") {
			t.Errorf("%.40q: got %s, want %q", c.text, got, c.want)
		}
	}
}
