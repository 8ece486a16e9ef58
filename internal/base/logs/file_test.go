package logs_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/logs"
)

func TestTheLogIsCappedAndKeepsItsEnd(t *testing.T) {
	log := logs.Open(filepath.Join(t.TempDir(), "logs", "a.log"), nil)
	for _, size := range []int{3 * logs.MaxSize, logs.MaxSize / 2, logs.MaxSize / 2, 10} {
		fmt.Fprintln(log, strings.Repeat("x", size))
	}
	log.Note("the end")
	files, _ := filepath.Glob(log.Name() + "*")
	if len(files) != 2 {
		t.Fatalf("files: %q", files)
	}
	for _, name := range files {
		text, err := os.ReadFile(name)
		if err != nil || len(text) > logs.MaxSize || bytes.HasSuffix(text, []byte("the end\n")) != (name == log.Name()) {
			t.Errorf("%s: %d bytes, error %v", name, len(text), err)
		}
	}
}

func TestQuoteGivesTheLastLinesEvenWithoutADisk(t *testing.T) {
	var mirror strings.Builder
	log := logs.Open(t.TempDir(), &mirror) // A folder takes no writes.
	log.Note("not the server's")
	if got := log.Quote(io.EOF).Error(); got != "EOF" {
		t.Errorf("with no output: %q", got)
	}
	output := "too old\n" + strings.Repeat("line\r\n\n", 9) + "\x1b[31mfatal\x1b[0m\a"
	fmt.Fprint(log, output)
	want := "EOF; its last output:" + strings.Repeat("\n  line", 9) + "\n  fatal\uFFFD"
	if err := log.Quote(io.EOF); !errors.Is(err, io.EOF) || err.Error() != want || mirror.String() != output {
		t.Errorf("quoted %q, mirrored %q", err, mirror.String())
	}
}
