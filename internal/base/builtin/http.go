package builtin

import "github.com/mcpherd/mcpherd/shared"

// HTTPSchema is the schema of http.
func HTTPSchema() shared.Schema {
	return shared.Schema{Remote: true, Fields: []shared.Field{
		{Name: "url", Type: shared.TypeString, Required: true, Description: "the server's MCP endpoint"},
		{Name: "headers", Type: shared.TypeMap, Description: "headers to send with every request"},
		{Name: "sse", Type: shared.TypeBool, Description: "whether the server speaks the old HTTP+SSE"},
		{Name: "header_file", Type: shared.TypePath, Description: "a file with more headers, as lines of Name: value"},
		{Name: "ca_file", Type: shared.TypePath, Description: "a PEM file of authorities to trust beside the system's"},
		{Name: "client_cert", Type: shared.TypePath, Description: "a PEM file with a client certificate, and perhaps its key"},
		{Name: "client_key", Type: shared.TypePath, Description: "a PEM file with the client certificate's key"},
		{Name: "oauth", Type: shared.TypeBlock, Description: "how to log in", Fields: []shared.Field{
			{Name: "client_id", Type: shared.TypeString, Description: "a client that was registered beforehand"},
			{Name: "client_secret", Type: shared.TypeString, Secret: true, Description: "that client's secret"},
			{Name: "client_metadata_url", Type: shared.TypeString, Description: "the address of a client ID metadata document"},
			{Name: "issuer", Type: shared.TypeString, Description: "the only authorization server to accept"},
			{Name: "scopes", Type: shared.TypeList, Description: "the scopes to ask for"},
			{Name: "grant", Type: shared.TypeString, Description: "authorization_code, device_code or client_credentials"},
			{Name: "redirect_port", Type: shared.TypeNumber, Description: "the port at which a login waits for the browser"},
			{Name: "redirect_host", Type: shared.TypeString, Description: "the name of this machine in the redirect URI"},
			{Name: "redirect_path", Type: shared.TypeString, Description: "the path of the redirect URI"},
			{Name: "account", Type: shared.TypeString, Description: "a name that keeps this login apart from others to the same URL"},
			{Name: "allow_http", Type: shared.TypeBool, Description: "whether tokens may go to the server in clear text"},
			{Name: "assume_pkce", Type: shared.TypeBool, Description: "whether to accept an authorization server that does not say it has PKCE"},
			{Name: "auth_params", Type: shared.TypeMap, Description: "parameters to add to the request that starts a login"},
			{Name: "resource", Type: shared.TypeString, Description: "the resource to ask tokens for"},
			{Name: "send_resource", Type: shared.TypeBool, Description: "whether to name a resource"},
			{Name: "use_id_token", Type: shared.TypeBool, Description: "whether to send the ID token in place of the access token"},
		}},
	}}
}
