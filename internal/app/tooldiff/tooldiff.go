// Package tooldiff shows a person how two definitions of a tool differ.
package tooldiff

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// maxDepth is where a value is shown whole, as each level reads all below it.
const maxDepth = 32

var (
	plainName = lazy.Regexp(`^[\w$-]+$`)
	// A long run of spaces would push what follows it out of sight.
	padding = lazy.Regexp(` {8,}`)
)

// Lines returns a line for each value that only one side has, as "- PATH: VALUE" or
// "+ PATH: VALUE". before may be nil. Nothing in a line is invisible, and nothing is cut.
func Lines(before, after []byte) (lines []string) {
	old, now := flatten(nil, "", before, 0), flatten(nil, "", after, 0)
	lines = append(missing("- ", old, now), missing("+ ", now, old)...)
	if len(lines) == 0 {
		// What differs is which of two members with one name comes first.
		return append(missing("- ", old, nil), missing("+ ", now, nil)...)
	}
	return lines
}

func missing(sign string, lines, others []string) (result []string) {
	left := map[string]int{}
	for _, line := range others {
		left[line]++
	}
	for _, line := range lines {
		if left[line]--; left[line] < 0 {
			shown := padding().ReplaceAllStringFunc(printable.Visible(line), func(run string) string { return fmt.Sprintf("<%d spaces>", len(run)) })
			result = append(result, sign+shown)
		}
	}
	return result
}

func flatten(lines []string, path string, v rawjson.Value, depth int) []string {
	before := len(lines)
	switch {
	case len(v) == 0:
		return lines
	case depth < maxDepth && v.IsObject():
		for name, value := range v.Members() {
			step := name.Text()
			if !plainName().MatchString(step) {
				step = string(name)
			}
			lines = flatten(lines, strings.TrimPrefix(path+"."+step, "."), value, depth+1)
		}
	case depth < maxDepth && v.IsArray():
		i := 0
		for element := range v.Elements() {
			lines = flatten(lines, path+"["+strconv.Itoa(i)+"]", element, depth+1)
			i++
		}
	}
	if len(lines) == before {
		lines = append(lines, path+": "+string(v))
	}
	return lines
}
