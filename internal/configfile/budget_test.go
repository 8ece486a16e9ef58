package configfile_test

import (
	"math"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

func TestBudget(t *testing.T) {
	for value, want := range map[string]config.Budget{
		`"4GiB"`: {Memory: 4 << 30}, `4000000000`: {Memory: 4e9}, `"25%"`: {MemoryPercent: 25}, `" 12.5 % "`: {MemoryPercent: 12.5},
		`env("UNSET", "100%")`: {MemoryPercent: 100}, `0`: {}, `"0%"`: {}, `null`: {},
	} {
		assertEqual(t, mustLoad(t, t.TempDir(), "budget {\n memory = "+value+"\n}\nserver \"a\" {"+stdio+"}").Budget, want)
	}
	for _, value := range []string{`"101%"`, `"-5%"`, `"%"`, `"NaN%"`, `25`, `0.25`, `"lots"`, `"1,5GB"`, `true`, `[]`} {
		if _, diags := load(t, "budget {\n memory = "+value+"\n}"); !strings.Contains(printed(t, diags), "Invalid memory") {
			t.Errorf("%s: got %s", value, printed(t, diags))
		}
	}
	for _, budget := range []config.Budget{{Memory: 1, MemoryPercent: 1}, {MemoryPercent: -1}, {MemoryPercent: math.NaN()}} {
		if configfile.Validate(&config.Config{Budget: budget}) == nil {
			t.Errorf("%+v is accepted", budget)
		}
	}
}
