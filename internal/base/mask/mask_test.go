package mask_test

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/mask"
)

func TestEverySpellingIsMasked(t *testing.T) {
	set := mask.Set{}.With(`p&ss "w0rd"`, "abcdefgh", "efghijkl", "-----BEGIN-----\nMIIEvQIBADAN\n}\n", "1")
	for text, want := range map[string]string{
		`is p&ss "w0rd".`:                          "is ….",
		`{"k":"p&ss \"w0rd\""}`:                    `{"k":"…"}`,
		`{"k":"p\u0026ss \"w0rd\""}`:               `{"k":"…"}`,
		`?k=p%26ss+%22w0rd%22`:                     "?k=…",
		"abcdefghijkl abcdefghabcdefgh":            "… ……",
		"  -----BEGIN-----\r\n  MIIEvQIBADAN\r\n}": "  …\r\n  …\r\n}",
		"1 of abcdefg":                             "1 of abcdefg",
	} {
		if got := set.Text(text); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}

func TestAStreamIsMaskedWhereverItIsCut(t *testing.T) {
	set, random := mask.Set{}.With("abab", "babba", "aaaa"), rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := make([]byte, random.IntN(30))
		for i := range text {
			text[i] = "aab\n"[random.IntN(4)]
		}
		stream, got := mask.Stream{Secrets: set}, ""
		for rest := text; len(rest) > 0; {
			n := 1 + random.IntN(len(rest))
			got, rest = got+string(stream.Next(rest[:n])), rest[n:]
		}
		if strings.HasSuffix(string(text), "\n") && stream.Held() != "" {
			t.Fatalf("the end of the line %q is held back", text)
		}
		if got += string(stream.End()); got != set.Text(string(text)) {
			t.Fatalf("%q became %q, not %q", text, got, set.Text(string(text)))
		}
	}
}

func TestWhatCountsAsASecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "key.json")
	for _, c := range []struct{ name, value, want string }{
		{"API_TOKEN", "horse", "…"},
		{"AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG", "…"},
		{"SERVICE", "tok-5f2c81d0a7", "…"},
		{"DATABASE_URL", "postgres://app:hun@ter@db/x", "postgres://app:…@db/x"},
		{"ENDPOINT", "https://x.test/?api_key=horse&v=2024", "https://x.test/?api_key=…&v=2024"},
		{"EXTRA", `{"X-Id": "Bearer batteries"}`, ""},
		{"KEY_FILE", path, path},
		{"AUTH_ENABLED", "true", "true"},
		{"MAX_TOKENS", "4096", "4096"},
		{"MODEL", "claude-3-5-sonnet-20241022", "claude-3-5-sonnet-20241022"},
		{"NODE_ENV", "production", "production"},
	} {
		got := mask.Set{}.With(mask.InDeclared(c.name, c.value)...).Text(c.value)
		if c.want == "" && strings.Contains(got, "batteries") || c.want != "" && got != c.want {
			t.Errorf("%s=%s shows as %s", c.name, c.value, got)
		}
	}
	const advice = "login --oauth-client-id=my-client --oauth-client-secret-env CLIENT_SECRET --oauth-grant device_code --token-url=https://x.test/t --key-file k.pem"
	if got := (mask.Set{}).With(append(mask.InArguments(strings.Fields(advice)), mask.In("", advice)...)...).Text(advice); got != advice {
		t.Errorf("what only names a secret shows as %s", got)
	}
	line := "-y pkg --api-key horse --token=staple --port 8080 --no-auth --verbose"
	if got := (mask.Set{}).With(mask.InArguments(strings.Fields(line))...).Text(line); got != "-y pkg --api-key … --token=… --port 8080 --no-auth --verbose" {
		t.Errorf("the arguments show as %s", got)
	}
}
