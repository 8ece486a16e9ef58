package builtin

import "github.com/mcpherd/mcpherd/shared"

// HTTPSchema is the schema of http.
func HTTPSchema() shared.Schema {
	return shared.Schema{Remote: true, Fields: []shared.Field{
		{Name: "url", Type: shared.TypeString, Required: true, Description: "the server's MCP endpoint"},
		{Name: "headers", Type: shared.TypeMap, Description: "headers to send with every request"},
		{Name: "sse", Type: shared.TypeBool, Description: "whether the server speaks the old HTTP+SSE"},
		{Name: "ca_file", Type: shared.TypePath, Description: "a PEM file of authorities to trust beside the system's"},
		{Name: "client_cert", Type: shared.TypePath, Description: "a PEM file with a client certificate, and perhaps its key"},
		{Name: "client_key", Type: shared.TypePath, Description: "a PEM file with the client certificate's key"},
		{Name: "oauth", Type: shared.TypeBlock, Description: "how to log in", Fields: []shared.Field{
			{Name: "client_id", Type: shared.TypeString, Description: "a client that was registered beforehand"},
			{Name: "client_secret", Type: shared.TypeString, Description: "that client's secret"},
			{Name: "client_metadata_url", Type: shared.TypeString, Description: "the address of a client ID metadata document"},
			{Name: "issuer", Type: shared.TypeString, Description: "the only authorization server to accept"},
			{Name: "scopes", Type: shared.TypeList, Description: "the scopes to ask for"},
			{Name: "grant", Type: shared.TypeString, Description: "authorization_code or client_credentials"},
			{Name: "redirect_port", Type: shared.TypeNumber, Description: "the port at which a login waits for the browser"},
		}},
	}}
}
