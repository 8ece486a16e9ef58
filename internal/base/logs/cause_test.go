package logs_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/logs"
)

func TestQuoteFindsTheCauseAboveAStack(t *testing.T) {
	chatter := strings.Repeat("loading a plugin\n", 30)
	for _, c := range []struct{ before, cause, frame, after string }{
		{"node:internal/modules/cjs/loader:1228\n  throw err;\n  ^\n\n", "Error: Cannot find module 'left-pad'", "    at frame (node:internal:1:2)", "  code: 'MODULE_NOT_FOUND',\n}\n\nNode.js v22\n"},
		{"", "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x'", "    at frame (node:internal:1:2)", chatter},
		{"", "panic: no licence", "main.(*frame).run(0xc000, {0x1, 0x2})\n\t/src/frame.go:12 +0x1d", "exit status 2\n"},
		{"", `Exception in thread "main" java.lang.IllegalStateException: no licence`, "\tat a.frame(A.java:1)", "\t... 3 more\n"},
		{"", "app.rb:1:in 'require': cannot load such file -- mcp (LoadError)", "\tfrom frame.rb:1:in 'x'", ""},
		{"", "the licence has expired", "    at frame (x:1:2)", ""},
		{"", "API_KEY is required", "    at frame (x:1:2)", chatter},
		{"Traceback (most recent call last):\n" + strings.Repeat("  File \"frame.py\", line 1, in x\n    raise ValueError(frame)\n    ^^^^^\n", 40), "KeyError: 'HOME'", "", chatter},
	} {
		log := logs.Open(filepath.Join(t.TempDir(), "a.log"), nil)
		fmt.Fprint(log, chatter, c.before, c.cause, "\n", strings.Repeat(c.frame+"\n", 200), c.after)
		err := log.Quote(io.EOF)
		if text := err.Error(); !strings.Contains(text, c.cause) || strings.Contains(text, "frame") || strings.Count(text, "\n") > 10 {
			t.Errorf("for %q: %s", c.cause, text)
		}
		log.NoteFailure("failed to start", fmt.Errorf("wrapped: %w", err))
		if text, _ := os.ReadFile(log.Name()); !strings.HasSuffix(string(text), "failed to start: EOF: "+c.cause+"\n") {
			t.Errorf("for %q, the log ends in %s", c.cause, logs.LastLines(text, 1))
		}
	}
}

func TestSecretsReachNoFileMirrorOrError(t *testing.T) {
	var mirror strings.Builder
	log := logs.Open(filepath.Join(t.TempDir(), "a.log"), &mirror)
	log.Hide([]string{"tok-5f2c81d0a7"})
	for _, c := range "token tok-5f2c81d0a7 is bad\nand tok" {
		fmt.Fprintf(logs.Stream{File: log}, "%c", c)
		if c == '5' {
			fmt.Fprint(log, "(tok-5f2c81d0a7 on stdout) ")
		}
	}
	if got := log.Quote(errors.New("refused tok-5f2c81d0a7")).Error(); got != "refused …; its last output:\n  token (… on stdout) … is bad\n  and tok" {
		t.Errorf("quoted %q", got)
	}
	log.Flush()
	if text, _ := os.ReadFile(log.Name()); string(text) != "token (… on stdout) … is bad\nand tok" || mirror.String() != string(text) {
		t.Errorf("wrote %q, mirrored %q", text, mirror.String())
	}
}

func TestASievePicksOutOneInstance(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.log")
	a, b, all := logs.OpenFor("s@a", path, nil), logs.OpenFor("s@b", path, nil), logs.OpenFor("", path, nil)
	for i, log := range []*logs.File{a, a, b, a, all, b} {
		fmt.Fprint(log, i, []string{"\n", ","}[i%2])
	}
	text, _ := os.ReadFile(path)
	for instance, want := range map[string]string{"": "0\n1,2\n3,4\n5,", "s@a": "0\n1,3,4\n", "s@b": "2\n4\n5,"} {
		if got := (&logs.Sieve{Instance: instance}).Pass(text); string(got) != want {
			t.Errorf("%q: got %q, want %q", instance, got, want)
		}
	}
	if marks := strings.Count(string(text), "instance"); marks != 5 {
		t.Errorf("%d marks in %q", marks, text)
	}
}
