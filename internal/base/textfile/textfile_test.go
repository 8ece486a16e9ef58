package textfile_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var raw []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = order.AppendUint16(raw, unit)
	}
	return string(raw)
}

func TestDecode(t *testing.T) {
	const want = "名前=Zoë 🐑\nb=2\n"
	crlf := strings.ReplaceAll(want, "\n", "\r\n")
	for name, raw := range map[string]string{
		"clean":          want,
		"mark":           "\uFEFF" + want,
		"CRLF":           crlf,
		"CR":             strings.ReplaceAll(want, "\n", "\r"),
		"doubled CR":     strings.ReplaceAll(want, "\n", "\r\r\n"),
		"two marks":      inUTF16(binary.LittleEndian, "\uFEFF\uFEFF"+want),
		"UTF-16LE":       inUTF16(binary.LittleEndian, crlf),
		"UTF-16BE":       inUTF16(binary.BigEndian, want),
		"UTF-16LE, mark": inUTF16(binary.LittleEndian, "\uFEFF"+crlf),
		"UTF-16BE, mark": inUTF16(binary.BigEndian, "\uFEFF"+want),
	} {
		if got, err := textfile.Decode([]byte(raw)); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if file, err := textfile.FromBytes(name, []byte(raw)); err != nil || string(file.Bytes()) != raw {
			t.Errorf("%s would be saved as %q, %v", name, file.Bytes(), err)
		}
	}
}

func TestDecodeNamesTheBadLine(t *testing.T) {
	for name, raw := range map[string]string{
		"Latin-1":        "a=1\nb=Zo\xEB\n",
		"NUL":            "first=1\nsecond=\x00\n",
		"half a unit":    inUTF16(binary.LittleEndian, "a=1\nb") + "x",
		"half a pair":    inUTF16(binary.LittleEndian, "a=1\nb") + "\x3D\xD8",
		"lone surrogate": inUTF16(binary.LittleEndian, "a=1\nb") + "\x3D\xD8x\x00",
	} {
		_, err := textfile.Decode([]byte(raw))
		if !errors.Is(err, textfile.ErrEncoding) || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if _, err := textfile.Read(path, 5); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: got %v", err)
	}
	if err := os.WriteFile(path, []byte("abc\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := textfile.Read(path, 5); err != nil || string(got) != "abc\n" {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	if _, err := textfile.Read(path, 4); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("over the limit: got %v", err)
	}
	if _, err := textfile.Read(dir, 5); err == nil {
		t.Error("read a folder")
	}
}
