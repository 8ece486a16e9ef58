package cli

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
)

const accountFlag = "oauth-account"

// remoteFlags describe a remote server that has no configuration.
type remoteFlags struct {
	config.HTTP
	headers, headerVariables []string
	authParams               []string
	sse, sendResource        bool
	secretVariable           string

	set *pflag.FlagSet
}

func (f *remoteFlags) register(cmd *cobra.Command) {
	flags := pflag.NewFlagSet("remote", pflag.ContinueOnError)
	flags.StringArrayVar(&f.headers, "header", nil, "header for the URL, as `'Name: value'` (repeatable)")
	flags.StringArrayVar(&f.headerVariables, "header-env", nil, "header whose value is in a variable, as `Name=VARIABLE`; keeps secrets out of ps (repeatable)")
	flags.StringVar(&f.HeaderFile, "header-file", "", "`file` of headers, as lines of Name: value")
	flags.BoolVar(&f.sse, "sse", false, "speak the old HTTP+SSE, or with =false never (default detected)")
	flags.StringVar(&f.CAFile, "ca-file", "", "PEM `file` of authorities to trust beside the system's")
	flags.StringVar(&f.ClientCert, "client-cert", "", "PEM `file` with a client certificate, and perhaps its key")
	flags.StringVar(&f.ClientKey, "client-key", "", "PEM `file` with the client certificate's key")
	flags.StringVar(&f.OAuth.ClientID, "oauth-client-id", "", "`id` of a client that was registered beforehand")
	flags.StringVar(&f.secretVariable, "oauth-client-secret-env", "", "`variable` that holds that client's secret")
	flags.StringVar(&f.OAuth.ClientMetadataURL, "oauth-client-metadata-url", "", "`URL` of a client ID metadata document")
	flags.StringVar(&f.OAuth.Issuer, "oauth-issuer", "", "`URL` of the only authorization server to accept")
	flags.StringArrayVar(&f.OAuth.Scopes, "oauth-scope", nil, "`scope` to ask for (repeatable; default what the server names)")
	flags.StringVar(&f.OAuth.Grant, "oauth-grant", "", "`grant` to use: authorization_code (the default), device_code or client_credentials")
	flags.IntVar(&f.OAuth.RedirectPort, "oauth-redirect-port", 0, "`port` at which a login waits for the browser (default any)")
	flags.StringVar(&f.OAuth.RedirectHost, "oauth-redirect-host", "", "`name` of this machine in the redirect URI (default 127.0.0.1)")
	flags.StringVar(&f.OAuth.RedirectPath, "oauth-redirect-path", "", "`path` of the redirect URI (default /callback)")
	flags.StringVar(&f.OAuth.Account, accountFlag, "", "any `name`, to keep this login apart from others to the URL")
	flags.BoolVar(&f.OAuth.AllowHTTP, "oauth-allow-http", false, "let tokens go to an http URL in clear text")
	flags.BoolVar(&f.OAuth.AssumePKCE, "oauth-assume-pkce", false, "accept an authorization server that does not say it has PKCE")
	flags.StringArrayVar(&f.authParams, "oauth-auth-param", nil, "parameter to add to the login, as `name=value` (repeatable)")
	flags.StringVar(&f.OAuth.Resource, "oauth-resource", "", "`resource` to ask tokens for (default what the server names)")
	flags.BoolVar(&f.sendResource, "oauth-send-resource", true, "name the resource, or with =false never")
	flags.BoolVar(&f.OAuth.UseIDToken, "oauth-use-id-token", false, "send the server the ID token in place of the access token")
	f.set = flags
	cmd.Flags().AddFlagSet(flags)
}

// given returns the flags that the command line has set.
func (f *remoteFlags) given() (flags []*pflag.Flag) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			flags = append(flags, flag)
		}
	})
	return flags
}

// transport never quotes a header in its errors, as that may hold a secret.
func (f *remoteFlags) transport() (config.HTTP, error) {
	transport := f.HTTP
	transport.Headers = map[string]string{}
	if hostOf(f.URL) == "" {
		return transport, usagef("the URL must be like https://example.com/mcp")
	}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return transport, usagef("--header takes 'Name: value'")
		}
		transport.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for _, header := range f.headerVariables {
		name, variable, ok := strings.Cut(header, "=")
		if !ok {
			return transport, usagef("--header-env takes Name=VARIABLE")
		}
		value, set := os.LookupEnv(variable)
		if !set {
			return transport, usagef("the variable %s, for the header %s, is not set", variable, name)
		}
		transport.Headers[name] = strings.TrimSpace(value)
	}
	if f.set.Changed("sse") {
		transport.SSE = &f.sse
	}
	for _, path := range []*string{&transport.HeaderFile, &transport.CAFile, &transport.ClientCert, &transport.ClientKey} {
		*path = absolute(*path)
	}
	var err error
	transport.OAuth, err = f.oauth()
	return transport, err
}

func (f *remoteFlags) oauth() (config.OAuth, error) {
	settings := f.OAuth
	if !f.sendResource {
		settings.SendResource = &f.sendResource
	}
	if f.secretVariable != "" {
		// The name is not quoted, in case the secret itself was given.
		settings.ClientSecret = os.Getenv(f.secretVariable)
		if settings.ClientSecret == "" {
			return settings, usagef("--oauth-client-secret-env takes the name of a variable that is set")
		}
	}
	for _, param := range f.authParams {
		name, value, ok := strings.Cut(param, "=")
		if !ok {
			return settings, usagef("--oauth-auth-param takes name=value")
		}
		if settings.AuthParams == nil {
			settings.AuthParams = map[string]string{}
		}
		settings.AuthParams[name] = value
	}
	return settings, nil
}

// loginCommand repeats the flags for "mcpherd login", but for what may be secret.
func (f *remoteFlags) loginCommand() string {
	address, err := remote.ParseURL(f.URL)
	if err != nil {
		return "" // The transport will say what is wrong.
	}
	args := []string{remote.Redact(address)}
	for _, flag := range f.given() {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		switch flag.Name {
		case "header":
			continue
		case "header-file", "ca-file", "client-cert", "client-key":
			values[0] = absolute(values[0])
		case "oauth-auth-param":
			values = slices.DeleteFunc(values, func(param string) bool { return len(mask.In("", param)) > 0 })
		case "oauth-resource", "oauth-issuer":
			values[0] = remote.RedactBeside(address, values[0])
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	}
	return oauth.LoginCommand(args...)
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		return full
	}
	return path
}

func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		return parsed.Hostname()
	}
	return ""
}
