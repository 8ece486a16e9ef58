package mask

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

var (
	// A scheme, and the credential after it.
	authorization = lazy.Regexp(`(?i)\b(?:bearer|basic|token) +([\w+/=.~-]{8,})`)
	urlLogin      = lazy.Regexp(`://([^/\s:@]*)(?::([^\s]*))?@`)
	// A member of a query, a connection string or a JSON object.
	assignment = lazy.Regexp(`([\w.-]+)(?:=|": *")([^\s&;"]+)`)
	keyLike    = lazy.Regexp(`^[\w+/=.~-]{10,}$`)
	// A word with digits amid letters, as no model, region or version has.
	jumble = lazy.Regexp(`(?i)[a-z]\d+[a-z]+\d|\d[a-z]+\d+[a-z]|[a-z]{4}\d{4}|\d{4}[a-z]{4}`)
)

// Named reports whether a flag, variable or header is named like a secret.
func Named(name string) bool {
	name = strings.ToLower(name)
	hints := strings.Fields("token key secret passw passphrase pwd auth credential bearer cookie header dsn connection")
	return strings.HasSuffix(name, "pass") || strings.HasSuffix(name, "_pat") || strings.HasSuffix(name, "-pat") ||
		slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(name, hint) })
}

// In returns the secrets in a value: all of it if its name says so, and any
// credential inside it. A path or a switch is none, as errors are of no use without them.
func In(name, value string) (secrets []string) {
	if namesSecret(name) && !isPlain(value) {
		secrets = append(secrets, value)
	}
	for _, match := range authorization().FindAllStringSubmatch(value, -1) {
		secrets = append(secrets, match[1])
	}
	for _, match := range urlLogin().FindAllStringSubmatch(value, -1) {
		password := match[2]
		if password == "" && keyLike().MatchString(match[1]) {
			password = match[1]
		}
		decoded, _ := url.PathUnescape(password)
		secrets = append(secrets, password, decoded)
	}
	for _, match := range assignment().FindAllStringSubmatch(value, -1) {
		if namesSecret(match[1]) && !isPlain(match[2]) {
			secrets = append(secrets, match[2])
		}
	}
	return secrets
}

// InDeclared is [In] for a value that was set for one server. That is a secret by
// its look too, whatever its name.
func InDeclared(name, value string) []string {
	if keyLike().MatchString(value) && jumble().MatchString(value) && !isPlain(value) {
		return []string{value}
	}
	return In(name, value)
}

// InArguments returns the secrets of a command line.
func InArguments(args []string) (secrets []string) {
	for i, arg := range args {
		var flag string
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-") {
			flag = args[i-1]
		}
		secrets = append(secrets, In(flag, arg)...)
	}
	return secrets
}

// namesSecret leaves out the names that every shell has, and those of what only names
// or locates a secret.
func namesSecret(name string) bool {
	name = strings.ToLower(name)
	last := name[strings.LastIndexAny(name, "_-.")+1:]
	switch {
	case strings.Contains(name, "webhook"):
		return true
	case slices.Contains(strings.Fields("env id url uri file path dir name type method mode scope scopes endpoint host"), last):
		return false
	case strings.HasPrefix(name, "git_author_"), slices.Contains([]string{"pwd", "oldpwd", "ssh_connection"}, name):
		return false
	}
	return Named(strings.ReplaceAll(name, "oauth", ""))
}

func isPlain(value string) bool {
	switches := strings.Fields("true false none null enabled disabled oauth basic bearer token")
	if slices.Contains(switches, strings.ToLower(value)) || len(value) <= 5 && strings.Trim(value, "0123456789") == "" {
		return true
	}
	// A key in base64 may begin with a slash too, but leads into no folder.
	for path := value; filepath.IsAbs(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			return true
		}
	}
	return false
}
