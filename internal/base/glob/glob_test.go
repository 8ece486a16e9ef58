package glob_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpherd/mcpherd/internal/base/glob"
)

func TestMatch(t *testing.T) {
	for _, tc := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "", true}, {"", "a", false}, {"**", "", true}, {"?", "", false},
		{"read_*", "read_a/b", true}, {"read", "read_file", false}, {"a", "A", false},
		{"*ab", "aab", true}, {"?", "é", true}, {"*??", "é", false}, {`[a\`, `[a\`, true},
		{"(?i)Del*", "dELETE", true}, {"(?i)del", "delete", false},
		{strings.Repeat("*a", 100) + "b", strings.Repeat("a", 1000), false},
	} {
		if got := glob.Match(tc.pattern, tc.name); got != tc.want {
			t.Errorf("Match(%.20q, %.20q) = %t", tc.pattern, tc.name, got)
		}
	}
	if glob.MatchAny(nil, "a") || !glob.MatchAny([]string{"b", "a"}, "a") {
		t.Error("MatchAny is wrong")
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a*?é", "abcé")
	f.Add("*[", "\n[")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		got := glob.Match(pattern, name)
		expr := strings.NewReplacer(`\\`, `\\`, `\*`, `.*`, `\?`, `.`).Replace(regexp.QuoteMeta(pattern))
		if re, err := regexp.Compile(`(?s)^` + expr + `$`); err == nil && !strings.HasPrefix(pattern, glob.AnyCase) && utf8.ValidString(name) && re.MatchString(name) != got {
			t.Errorf("Match(%q, %q) = %t", pattern, name, got)
		}
	})
}
