package serverblock

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/base/glob"
	"github.com/mcpherd/mcpherd/internal/remote"
)

// Unbridge turns "npx mcp-remote URL" into the remote server behind it, which
// needs no process. It returns any other entry as it is, as it does one with
// options that have no counterpart.
func Unbridge(e *dialect.Entry) *dialect.Entry {
	words := e.Words()
	if Program(words) != "mcp-remote" || e.EnvFile.Given() {
		return e
	}
	b := bridge{from: e, to: *e, unused: slices.Clone(e.Env)}
	b.to.Command, b.to.Args, b.to.Env, b.to.Cwd = dialect.Text{}, nil, nil, dialect.Text{}
	for args := e.CommandLine()[programIndex(words)+1:]; len(args) > 0; args = args[1:] {
		switch {
		case b.readWord(args[0]):
		case len(args) > 1 && b.readOption(args[0].Written, args[1]):
			args = args[1:]
		default:
			return e
		}
	}
	b.to.CAFile, _ = b.use("NODE_EXTRA_CA_CERTS")
	if !b.to.URL.Given() || !b.finishLogin() || len(b.unused) > 0 {
		return e
	}
	return &b.to
}

// A bridge is an mcp-remote entry on its way to being a remote one. Its methods
// report whether they could carry something over.
type bridge struct {
	from  *dialect.Entry
	to    dialect.Entry
	login dialect.OAuth
	// unused are the entry's variables that nothing has accounted for.
	unused []dialect.Pair
	// headerNames include those in a file.
	headerNames []string
	allowHTTP   bool
}

func (b *bridge) readWord(word dialect.Text) bool {
	switch word.Written {
	case "--debug", "--silent", "--enable-proxy":
	case "--allow-http":
		b.allowHTTP = true
	case "--device-code":
		b.login.Grant = dialect.Plain(remote.DeviceCode)
	case "--client-credentials":
		b.login.Grant = dialect.Plain(remote.ClientCredentials)
	case "--disable-resource-parameter":
		b.login.NoResource = true
	case "--use-id-token":
		b.login.UseIDToken = true
	default:
		if !b.to.URL.Given() && strings.HasPrefix(word.Written, "http") {
			b.to.URL = word
			return true
		}
		port, err := strconv.ParseUint(word.Written, 10, 16)
		if err != nil {
			return false
		}
		b.login.RedirectPort = int(port)
	}
	return true
}

func (b *bridge) readOption(name string, value dialect.Text) bool {
	switch name {
	case "--auth-timeout":
	case "--transport":
		b.to.SSE = value.Written == "sse-only"
	case "--header":
		name, value, ok := strings.Cut(value.Written, ":")
		name = strings.TrimSpace(name)
		b.dropHeader(name)
		b.to.Headers = append(b.to.Headers, dialect.Pair{Name: name, Value: b.expand(value)})
		return ok && httpguts.ValidHeaderFieldName(name)
	case "--header-file":
		return b.readHeaderFile(value)
	case "--ignore-tool":
		b.to.Exclude = append(slices.Clip(b.to.Exclude), glob.AnyCase+value.Written)
		return value.IsLiteral() && !strings.Contains(value.Written, "?")
	case "--host":
		b.login.RedirectHost = value
		return value.Written == "localhost" || value.Written == "127.0.0.1"
	case "--callback-path":
		b.login.RedirectPath = value
	case "--client-metadata-url":
		b.login.ClientMetadataURL = value
	case "--resource":
		b.login.Resource, b.login.NoResource = value, b.login.NoResource || strings.TrimSpace(value.Written) == ""
	case "--authorize-param":
		name, value, ok := strings.Cut(value.Written, "=")
		b.login.AuthParams = slices.DeleteFunc(b.login.AuthParams, func(earlier dialect.Pair) bool { return earlier.Name == name })
		b.login.AuthParams = append(b.login.AuthParams, dialect.Pair{Name: name, Value: b.from.Client.Parse(value)})
		return ok && !remote.IsReservedParam(name)
	case "--static-oauth-client-info", "--static-oauth-client-metadata":
		return b.readClient(value.Written)
	default:
		return false
	}
	return true
}

// dropHeader makes way for a later one of that name.
func (b *bridge) dropHeader(name string) {
	b.to.Headers = slices.DeleteFunc(b.to.Headers, func(header dialect.Pair) bool { return strings.EqualFold(header.Name, name) })
	b.headerNames = append(b.headerNames, name)
}

// readHeaderFile takes one file, unless that needs mcp-remote to fill in variables.
func (b *bridge) readHeaderFile(path dialect.Text) bool {
	if b.to.HeaderFile.Given() || !path.IsLiteral() || !filepath.IsAbs(path.Written) {
		return false
	}
	header, err := remote.ReadHeaders(path.Written)
	for name := range header {
		if strings.Contains(header.Get(name), "${") {
			return false
		}
		b.dropHeader(name)
	}
	b.to.HeaderFile = path
	return err == nil
}

func (b *bridge) readClient(object string) bool {
	var members map[string]string
	if json.Unmarshal([]byte(object), &members) != nil {
		return false
	}
	for name, value := range members {
		switch name {
		case "token_endpoint_auth_method": // The transport finds that out.
		case "client_id":
			b.login.ClientID = b.expand(value)
		case "client_secret":
			b.login.ClientSecret = b.expand(value)
		case "scope":
			b.login.Scopes = strings.Fields(value)
			if !b.from.Client.Parse(value).IsLiteral() {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// finishLogin adds what mcp-remote does without being asked.
func (b *bridge) finishLogin() bool {
	login := &b.login
	if login.NoResource {
		login.Resource = dialect.Text{}
	}
	// It keeps a login apart for each of these.
	_, ownFolder := b.use("MCP_REMOTE_CONFIG_DIR")
	hasTenant := len(b.headerNames) > 0 && !slices.ContainsFunc(b.headerNames, redact.Name)
	if ownFolder || hasTenant || login.Resource.Given() || login.AuthParams != nil {
		login.Account = dialect.Plain(b.from.Name)
	}

	// A client that was registered beforehand is bound to its redirect URI.
	if (login.ClientID.Given() || login.ClientMetadataURL.Given()) && !login.Grant.Given() {
		if login.RedirectPort == 0 {
			return false // Its own choice of port differs between versions.
		}
		host := "localhost"
		if runtime.GOOS == "windows" {
			host = "127.0.0.1"
		}
		login.RedirectHost = dialect.Plain(cmp.Or(login.RedirectHost.Written, host))
		if !login.RedirectPath.Given() {
			login.RedirectPath = dialect.Plain("/oauth/callback")
		}
		login.AssumePKCE = true
	}

	address, err := url.Parse(b.to.URL.Written)
	hasKey := slices.ContainsFunc(b.headerNames, func(name string) bool { return strings.EqualFold(name, "Authorization") })
	login.AllowHTTP = b.allowHTTP && !hasKey && (err != nil || !remote.IsSecure(address))
	if !reflect.ValueOf(*login).IsZero() {
		b.to.OAuth = login
	}
	return true
}

// expand fills in ${NAME} from the entry's variables, as mcp-remote does.
func (b *bridge) expand(value string) (expanded dialect.Text) {
	value = strings.TrimSpace(value)
	if text := b.from.Client.Parse(value); !text.IsLiteral() && b.from.Client != dialect.ClaudeCode {
		return text
	}
	for _, part := range dialect.ClaudeCode.Parse(value).Parts {
		parts := []dialect.Part{part}
		if part.Kind == dialect.Variable {
			if value, ok := b.use(part.Value); ok {
				parts = value.Parts
			}
		}
		expanded.Parts = append(expanded.Parts, parts...)
	}
	return expanded
}

// use returns one of the entry's variables, which is then accounted for.
func (b *bridge) use(name string) (dialect.Text, bool) {
	named := func(v dialect.Pair) bool { return v.Name == name }
	b.unused = slices.DeleteFunc(b.unused, named)
	if i := slices.IndexFunc(b.from.Env, named); i >= 0 {
		return b.from.Env[i].Value, true
	}
	return dialect.Text{}, false
}
