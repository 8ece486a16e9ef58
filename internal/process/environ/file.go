package environ

import (
	"fmt"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

const maxEnvFile = 1 << 20

var (
	// assignment matches a blank line, a comment or a variable, whose value is
	// double-quoted, single-quoted or bare.
	assignment = lazy.Regexp(`\A[ \t]*(?:(?:export[ \t]+)?([\w.-]+)[ \t]*=` +
		`(?:[ \t]*"((?s:[^"\\]|\\.)*)"|[ \t]*'([^']*)'|([ \t]*(?:[^\s"'].*)?)))?[ \t]*(?:#.*)?(?:\n|\z)`)
	trailingComment = lazy.Regexp(`[ \t]#.*`)
	unescape        = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`)
)

// ReadFile reads NAME=value lines. The usual libraries will not do: they
// expand a $ inside a password, and quote the file's secrets in their errors.
func ReadFile(path string) (map[string]string, error) {
	data, err := textfile.Read(path, maxEnvFile)
	if err != nil {
		return nil, fmt.Errorf("env_file: %w", err)
	}
	variables, err := parseEnvFile(string(data))
	if err != nil {
		return nil, fmt.Errorf("env_file %s: %w", path, err)
	}
	return variables, nil
}

func parseEnvFile(text string) (map[string]string, error) {
	variables := map[string]string{}
	for line := 1; text != ""; {
		match := assignment().FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("line %d is not NAME=value, or leaves a quote open", line)
		}
		if name, double, single, bare := match[1], match[2], match[3], match[4]; name != "" {
			variables[name] = unescape.Replace(double) + single + strings.TrimSpace(trailingComment().ReplaceAllString(bare, ""))
		}
		text, line = text[len(match[0]):], line+strings.Count(match[0], "\n")
	}
	return variables, nil
}
