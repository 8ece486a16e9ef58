package host_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

// A host serves any MCP client over a pair of streams.
func Example() {
	h, err := host.New(&config.Config{Servers: []config.Server{{
		Label:     "greeter",
		Transport: config.Stdio{Command: os.Args[0], Args: []string{greeterArgument}},
		Lifecycle: config.Lifecycle{IdleTimeout: 15 * time.Minute},
	}}}, host.Options{})
	check(err)
	defer h.Close()

	ours, theirs := net.Pipe()
	go func() { check(h.Serve(context.Background(), theirs, theirs, host.Client{Server: "greeter"})) }()
	fmt.Println(call(&mcp.IOTransport{Reader: ours, Writer: ours}, "greet"))
	// Output: hello
}

func ExampleHost_Handler() {
	h, err := host.New(&config.Config{
		Listener: &config.Listener{NoAuth: true},
		Servers:  []config.Server{{Label: "greeter", Transport: config.Stdio{Command: os.Args[0], Args: []string{greeterArgument}}}},
	}, host.Options{})
	check(err)
	defer h.Close()
	handler, err := h.Handler()
	check(err)
	web := httptest.NewServer(handler)
	defer web.Close()

	fmt.Println(call(&mcp.StreamableClientTransport{Endpoint: web.URL + "/mcp"}, "greeter__greet"))
	// Output: hello
}

// stopAtOnce is an idle policy with no patience at all.
type stopAtOnce struct{}

func (stopAtOnce) CheckIdle(shared.Snapshot) shared.Decision {
	return shared.Decision{Action: shared.Stop, Reason: "impatient"}
}

// A program may bring its own policies, and watch what comes of them.
func ExampleOptions() {
	events := make(chan shared.Event, 16)
	h, err := host.New(&config.Config{Servers: []config.Server{
		{Label: "greeter", Transport: config.Stdio{Command: os.Args[0], Args: []string{greeterArgument}}},
	}}, host.Options{IdlePolicy: stopAtOnce{}, Observer: func(e shared.Event) { events <- e }})
	check(err)
	defer h.Close()

	_, err = h.Check(context.Background(), host.Client{Server: "greeter"})
	check(err)
	for e := range events {
		if e.Kind == shared.EventStopped {
			fmt.Println(e.Server, e.Kind, e.Reason)
			break
		}
	}
	// Output: greeter stopped impatient
}

func call(transport mcp.Transport, tool string) string {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "example"}, nil).Connect(context.Background(), transport, nil)
	check(err)
	defer session.Close()
	result, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool})
	check(err)
	return result.Content[0].(*mcp.TextContent).Text
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
