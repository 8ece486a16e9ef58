package host_test

import (
	"fmt"
	"log"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpherd/mcpherd/host"
)

// The host's settings may be a block of the program's own file.
func ExampleDecodeConfig() {
	file, diagnostics := hclsyntax.ParseConfig([]byte(`
		mcp {
		  server "tracker" {
		    transport "http" { url = "https://mcp.example.com/mcp" }
		    lifecycle { idle_timeout = "15m" }
		  }
		}
	`), "agent.hcl", hcl.InitialPos)
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}
	cfg, diagnostics := host.DecodeConfig(file.Body.(*hclsyntax.Body).Blocks[0].Body, ".", host.Options{})
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}
	fmt.Println(cfg.Servers[0].Label, cfg.Servers[0].Lifecycle.IdleTimeout)
	// Output: tracker 15m0s
}
