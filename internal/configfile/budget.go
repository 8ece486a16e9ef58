package configfile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

var (
	budgetLayout = layout{where: "in the budget block", keys: []string{"memory"}}
	percentage   = lazy.Regexp(`^(\d+\.?\d*|\.\d+)\s*%$`)

	errBudget = errors.New(`write a size such as "4GiB", a share of the machine's memory such as "25%", or 0 for no budget`)
)

// smallestBudget keeps "25" and "0.25" from passing for a number of bytes.
const smallestBudget = 1 << 20

func decodeBudget(s section) config.Budget {
	var b config.Budget
	quantity(s, "memory", &b, parseBudget, hcl.DiagError)
	s.report(budgetProblems(b))
	return b
}

func parseBudget(text string) (config.Budget, error) {
	text = strings.TrimSpace(text)
	if match := percentage().FindStringSubmatch(text); match != nil {
		percent, err := strconv.ParseFloat(match[1], 64)
		return config.Budget{MemoryPercent: percent}, err
	}
	size, err := ParseSize(text)
	if err != nil || size < smallestBudget && strings.ContainsAny(text, "123456789") {
		return config.Budget{}, errBudget
	}
	return config.Budget{Memory: size}, nil
}

func budgetProblems(b config.Budget) (found problems) {
	isShare := b.MemoryPercent >= 0 && b.MemoryPercent <= 100
	found.addIf(!isShare, "memory", "must be a share from 0% to 100%")
	found.addIf(b.Memory != 0 && b.MemoryPercent != 0, "memory", "is given both as a size and as a share")
	return found
}
