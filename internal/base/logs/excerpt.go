package logs

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

const (
	excerptLines = 10
	excerptWidth = 300
)

var (
	// stackLine matches the frames of Node, Java, .NET, Python, Ruby, Go, Rust and PHP,
	// and what those print around them.
	stackLine = lazy.Regexp(`^(?:\s+at \S|\s+File ".*", line \d|\s+from \S+:\d|\s+\.\.\. \d+ |\s+\d+: \S|#\d+ |\t\S+:\d+|` +
		`goroutine \d|created by |[\w./*()\[\]-]+\(.*\)$|Traceback \(most|stack backtrace:|[\s^~{}\[\],]*$)`)
	pythonFrame = lazy.Regexp(`^\s+File ".*", line \d`)
	// verdict matches how a runtime or a logger announces a failure.
	verdict = lazy.Regexp(`(?:Error|Exception)\b\)?(?: \[\w+\])?(?::|$)|Error\)$|\b(?:ERROR|FATAL|CRITICAL)\b|ERR!|` +
		`^(?i:(?:npm )?error|fatal|panic)\b|panicked at|"level": ?"(?:error|fatal)"`)
	complaint = lazy.Regexp(`(?i)error|fail|cannot|can't|could not|unable|not found|no such|denied|missing|required|invalid|refused`)
)

// excerpt picks the lines of an output that best explain a failure, in their order,
// and the one that is most likely its cause.
func excerpt(output string) (lines []string, cause string) {
	said, all := withoutStacks(output)
	if len(said) == 0 {
		said = all
	}
	if len(said) == 0 {
		return nil, ""
	}
	causes := matching(said, verdict().MatchString)
	if len(causes) == 0 {
		causes = matching(said, complaint().MatchString)
	}
	if len(causes) == 0 {
		causes = []int{len(said) - 1}
	}
	// Most runtimes put the cause first, Python and Java last. Rust has it on the next line.
	chosen := append([]int{causes[0], min(causes[0]+1, len(said)-1)}, causes[max(0, len(causes)-3):]...)
	slices.Sort(chosen)
	chosen = slices.Compact(chosen)
	for i := len(said) - 1; i >= 0 && len(chosen) < excerptLines; i-- {
		if !slices.Contains(chosen, i) {
			chosen = append(chosen, i)
		}
	}
	slices.Sort(chosen)
	for _, i := range chosen {
		lines = append(lines, printable.Line(said[i], excerptWidth))
	}
	return lines, printable.Line(said[causes[0]], excerptWidth)
}

// withoutStacks returns the lines that are no part of a stack, and all that are not blank.
func withoutStacks(output string) (said, all []string) {
	inFrame := false
	for line := range strings.SplitSeq(printable.Text(output), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		all = append(all, line)
		// Python quotes the source under each frame.
		inFrame = pythonFrame().MatchString(line) || inFrame && strings.HasPrefix(line, "    ")
		if !inFrame && !stackLine().MatchString(line) {
			said = append(said, line)
		}
	}
	return said, all
}

func matching(lines []string, match func(string) bool) (indexes []int) {
	for i, line := range lines {
		if match(line) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
