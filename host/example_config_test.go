package host_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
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

// The program's own variables and functions work throughout the block.
func ExampleDecodeConfigContext() {
	body := parseBody(`
		server "tracker" {
		  transport "http" { url = "https://${lower(var.region)}.example.com/${env("TEAM")}" }
		}
	`)
	cfg, diagnostics := host.DecodeConfigContext(context.Background(), body, ".", host.Options{EvalContext: &hcl.EvalContext{
		Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{"region": cty.StringVal("EU")})},
		Functions: map[string]function.Function{"lower": stdlib.LowerFunc},
	}})
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}

	client := config.Inputs{Env: func(string) (string, bool) { return "tools", true }}
	remote, err := config.Read[config.HTTP](cfg.Servers[0].Transport, client)
	fmt.Println(remote.URL, err)
	// Output: https://eu.example.com/tools <nil>
}

// An edit keeps what differs between clients. Give the result to New or Reload.
func ExampleDecodeConfig_edit() {
	cfg, diagnostics := host.DecodeConfig(parseBody(`
		server "files" {
		  transport "stdio-watchdog" {
		    command = "mcp-files"
		    args    = [workspace]
		  }
		}
	`), ".", host.Options{})
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}
	edited, err := config.Edit(cfg.Servers[0].Transport, func(s *config.Stdio) error {
		s.Args = append(s.Args, "--read-only")
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	cfg.Servers[0].Transport = edited

	for _, workspace := range []string{"/src/shop", "/src/blog"} {
		local, err := config.Read[config.Stdio](edited, config.Inputs{Workspace: workspace})
		fmt.Println(local.Args, err)
	}
	// Output:
	// [/src/shop --read-only] <nil>
	// [/src/blog --read-only] <nil>
}

// A configuration built in Go is checked as a file is.
func ExampleNew_mistakes() {
	_, err := host.New(&config.Config{Servers: []config.Server{
		{Label: "tracker", Transport: config.HTTP{URL: "example.com/mcp"}},
		{Label: "files", Transport: config.Custom{Name: config.StdioDirect, JSON: []byte(`{"args": "-v"}`)}},
	}}, host.Options{})
	fmt.Println(err)
	// Output:
	// server "tracker": transport "http": url must start with https:// or http://
	// server "files": transport "stdio-direct": command: is required
	// server "files": transport "stdio-direct": args: must be a list of strings
}

func parseBody(text string) hcl.Body {
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "agent.hcl", hcl.InitialPos)
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}
	return file.Body
}
