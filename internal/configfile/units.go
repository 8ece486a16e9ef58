package configfile

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// These do not quote the text, which may have come from a secret variable.
var (
	errDuration = errors.New(`not a duration: write "90s", "15m", "1h30m" or "1d", or a number of seconds`)
	errSize     = errors.New(`not a size: write "512MB" or "1GiB", or a number of bytes`)
	errNegative = errors.New("the amount is negative: write 0 or more")
	errTooLong  = errors.New("the duration is too long: the most is 292 years")
)

const decimal = `(\d+\.?\d*|\.\d+)`

var (
	plainSeconds = lazy.Regexp(`^` + decimal + `$`)
	durationTerm = lazy.Regexp(`^` + decimal + `\s*(\pL+)\s*`)
)

// ParseDuration reads a duration with units from "ns" to "d", such as "15m",
// "1h30m" or "15 minutes", or a number of seconds, such as "900" or "3.5".
// A negative one is an error.
func ParseDuration(text string) (time.Duration, error) {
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
			return 0, errDuration
		}
		unit, factor := durationUnit(term[2])
		if factor == 0 {
			return 0, errDuration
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

// ParseSize reads a number of bytes, such as "1048576", "512MB" or "1GiB".
// MB and M are powers of 1000; MiB and Mi are powers of 1024.
func ParseSize(text string) (uint64, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "-") {
		return 0, errNegative
	}
	size, err := humanize.ParseBytes(text)
	// humanize drops commas, which would turn "1,5GB" into 15 GB.
	if err != nil || strings.Contains(text, ",") {
		return 0, errSize
	}
	return size, nil
}

// ParseTimeout is [ParseDuration] for a limit that cannot be turned off.
func ParseTimeout(text string) (time.Duration, error) {
	timeout, err := ParseDuration(text)
	if err == nil && timeout == 0 {
		return 0, errors.New(`a timeout cannot be turned off; give a long one, such as "1d"`)
	}
	return timeout, err
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return 0, errors.New("write a whole number, or 0 for no limit")
	}
	return count, nil
}

func parseMessageSize(text string) (int, error) {
	size, err := ParseSize(text)
	if err != nil {
		return 0, err
	}
	if size == 0 || size > largestMessageSize {
		return 0, errors.New(`give a size above 0 and up to "1GiB"`)
	}
	return int(size), nil
}
