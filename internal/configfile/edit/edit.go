// Package edit changes server blocks in a configuration file.
//
// Each change is a splice of the text, so that all else stays as it was saved.
// hclwrite would format the whole file, and cost every process 200 KB at its start.
package edit

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

// A File is one version of a configuration that has been loaded without errors.
// Its methods return new versions.
type File struct {
	textfile.File
	// outline, unless nil, has each server's place, so that one can be parsed alone.
	outline []place
}

// Open reads a file, which need not exist.
func Open(path string) (File, error) {
	file, err := textfile.Load(path, configfile.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return File{File: textfile.File{Path: path}}, nil
	}
	return File{File: file}, err
}

// Append adds a block, whose text ends in a line break, after a blank line.
func (f File) Append(block string) File {
	text := f.Text()
	switch {
	case text == "":
	case strings.HasSuffix(text, "\n"):
		block = "\n" + block
	default:
		// The file goes on lacking its last line break, and Remove can tell.
		block = "\n\n" + strings.TrimSuffix(block, "\n")
	}
	return f.splice(len(text), len(text), block)
}

// Remove takes out a server, and the blank line before it. It undoes [File.Append]
// exactly. Comments above the block stay.
func (f File) Remove(label string) File {
	s, ok := f.Server(label)
	if !ok {
		return f
	}
	text := f.Text()
	before, after := text[:s.block.Range().Start.Byte], text[s.block.Range().End.Byte:]
	before, after = strings.TrimRight(before, " \t"), strings.TrimLeft(after, " \t")
	after, endsLine := strings.CutPrefix(after, "\n")
	switch {
	case !endsLine && after == "":
		before = strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\n")
	case endsLine && before == "":
		after = strings.TrimPrefix(after, "\n")
	case endsLine && strings.HasSuffix(before, "\n\n"):
		before = strings.TrimSuffix(before, "\n")
	}
	return f.splice(len(before), len(text)-len(after), "")
}
