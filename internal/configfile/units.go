package configfile

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mcpherd/mcpherd/internal/base/duration"
	"github.com/mcpherd/mcpherd/internal/base/schema"
)

// These do not quote the text, which may have come from a secret variable.
var (
	errSize     = errors.New(`not a size: write "512MB" or "1GiB", or a number of bytes`)
	errNegative = errors.New("the amount is negative: write 0 or more")
)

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

func parseExactSize(text string) (int64, error) {
	size, err := ParseSize(text)
	if size > schema.MaxInteger {
		return 0, errors.New("the size must be under 8 PiB")
	}
	return int64(size), err
}

// ParseTimeout is [duration.Parse] for a limit that cannot be turned off.
func ParseTimeout(text string) (time.Duration, error) {
	timeout, err := duration.Parse(text)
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
