// Package duration reads lengths of time as users write them.
package duration

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// These do not quote the text, which may have come from a secret variable.
var (
	ErrSyntax   = errors.New(`not a duration: write "90s", "15m", "1h30m" or "1d", or a number of seconds`)
	errNegative = errors.New("the amount is negative: write 0 or more")
	errTooLong  = errors.New("the duration is too long: the most is 292 years")
)

const decimal = `(\d+\.?\d*|\.\d+)`

var (
	plainSeconds = lazy.Regexp(`^` + decimal + `$`)
	durationTerm = lazy.Regexp(`^` + decimal + `\s*(\pL+)\s*`)
)

// Parse reads a duration with units from "ns" to "d", such as "15m",
// "1h30m" or "15 minutes", or a number of seconds, such as "900" or "3.5".
// A negative one is an error.
func Parse(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if strings.HasPrefix(text, "-") {
		return 0, errNegative
	}
	if plainSeconds().MatchString(text) {
		text += "s"
	}
	var total time.Duration
	for {
		term := durationTerm().FindStringSubmatch(text)
		if term == nil {
			return 0, ErrSyntax
		}
		unit, factor := durationUnit(term[2])
		if factor == 0 {
			return 0, ErrSyntax
		}
		amount, err := time.ParseDuration(term[1] + unit)
		if err != nil || amount > (math.MaxInt64-total)/factor {
			return 0, errTooLong
		}
		total += amount * factor //nolint:durationcheck // factor is a plain multiple, such as 24 for days.
		text = text[len(term[0]):]
		if text == "" {
			return total, nil
		}
	}
}

// durationUnit gives a unit as a multiple of one that package time knows. The
// factor is zero for an unknown one.
func durationUnit(word string) (unit string, factor time.Duration) {
	switch word {
	case "ns", "us", "µs", "ms":
		return word, 1
	case "s", "sec", "secs", "second", "seconds":
		return "s", 1
	case "m", "min", "mins", "minute", "minutes":
		return "m", 1
	case "h", "hr", "hrs", "hour", "hours":
		return "h", 1
	case "d", "day", "days":
		return "h", 24
	default:
		return "", 0
	}
}
