package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const maxCell = 200

// A table pads before it paints, which text/tabwriter cannot do, and can print rows as
// they come: its columns then widen as needed.
type table struct {
	screen
	out    io.Writer
	titles []string
	// The columns from firstNumber to lastNumber are set to the right.
	firstNumber, lastNumber int

	// widths is nil until the titles are printed.
	widths []int
}

// A row's texts may be anyone's.
type row struct {
	cells []string
	// colours are by column, and notes go underneath.
	colours map[int]string
	notes   []string
}

func (t *table) print(rows ...row) error {
	if t.widths == nil {
		titles := row{cells: t.titles, colours: map[int]string{}}
		for i := range t.titles {
			titles.colours[i] = bold
		}
		rows, t.widths = append([]row{titles}, rows...), make([]int, len(t.titles))
	}
	for _, r := range rows {
		for i, cell := range r.cells {
			r.cells[i] = printable.Line(cell, maxCell)
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(r.cells[i]))
		}
	}
	var page strings.Builder
	for _, r := range rows {
		for i, cell := range r.cells {
			switch {
			case i >= t.firstNumber && i <= t.lastNumber:
				cell = fmt.Sprintf("%*s", t.widths[i], cell)
			case i < len(r.cells)-1:
				cell = fmt.Sprintf("%-*s", t.widths[i], cell)
			}
			r.cells[i] = t.paint(r.colours[i], cell)
		}
		page.WriteString(strings.TrimRight(strings.Join(r.cells, "  "), " ") + "\n")
		for _, note := range r.notes {
			page.WriteString("  " + t.paint(faint, printable.Line(note, 100*maxCell)) + "\n")
		}
	}
	_, err := io.WriteString(t.out, page.String())
	return err
}
