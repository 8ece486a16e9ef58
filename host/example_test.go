package host_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

// A program lists and calls tools with no client of its own.
func Example() {
	ctx := context.Background()
	h, err := host.New(&config.Config{Servers: []config.Server{{
		Label:     "greeter",
		Transport: config.Stdio{Command: os.Args[0], Args: []string{greeterArgument}},
		Lifecycle: config.Lifecycle{IdleTimeout: 15 * time.Minute},
	}}}, host.Options{})
	check(err)
	defer h.Close()

	tools, err := h.ListTools(ctx, host.Client{})
	check(err)
	result, err := h.CallTool(ctx, host.Client{}, tools[0].Name, map[string]string{"name": "world"})
	check(err)
	fmt.Printf("%s: %s\n", tools[0].Name, result.Text)
	// Output: greeter__greet: hello world
}

// Any MCP client can have a whole session. This is the Go SDK's.
func ExampleHost_Dial() {
	h, err := host.New(greeter(), host.Options{})
	check(err)
	defer h.Close()

	conn, err := h.Dial(host.Client{Server: "greeter"})
	check(err)
	fmt.Println(call(&mcp.IOTransport{Reader: conn, Writer: conn}, "greet"))
	// Output: hello
}

// A session keeps its servers, and what they remember, from one call to the next.
func ExampleNewSession() {
	ctx := context.Background()
	h, err := host.New(greeter(), host.Options{})
	check(err)
	defer h.Close()

	conn, err := h.Dial(host.Client{Server: "greeter"})
	check(err)
	session, err := host.NewSession(ctx, conn)
	check(err)
	defer session.Close()
	for _, name := range []string{"once", "again"} {
		result, err := session.CallTool(ctx, "greet", map[string]string{"name": name})
		check(err)
		fmt.Println(result.Text)
	}
	// Output:
	// hello once
	// hello again
}

// A hook authorizes and audits each call.
func ExampleOptions_aroundCall() {
	h, err := host.New(greeter(), host.Options{
		AroundCall: func(ctx context.Context, call shared.Call, next func(context.Context) shared.Outcome) error {
			if call.Identity != "admin" {
				return fmt.Errorf("%s may not use %s", call.Identity, call.Server)
			}
			fmt.Println("audit:", call.Identity, call.Server, call.Name, next(ctx).Reason)
			return nil
		},
	})
	check(err)
	defer h.Close()

	for _, identity := range []string{"admin", "guest"} {
		if _, err := h.CallTool(context.Background(), host.Client{Identity: identity}, "greeter__greet", nil); err != nil {
			fmt.Println("refused:", err)
		}
	}
	// Output:
	// audit: admin greeter greet ok
	// refused: guest may not use greeter
}

// The program's own keys take the place of the listener's token.
func ExampleHost_Handler() {
	clients := map[string]host.Client{"key-1": {Identity: "builds", Dir: os.TempDir()}}
	cfg := greeter()
	cfg.Listener = &config.Listener{NoAuth: true}
	h, err := host.New(cfg, host.Options{Identify: func(r *http.Request) (host.Client, error) {
		_, key, _ := r.BasicAuth()
		if client, ok := clients[key]; ok {
			return client, nil
		}
		return host.Client{}, errors.New("unknown key")
	}})
	check(err)
	defer h.Close()
	handler, err := h.Handler()
	check(err)
	web := httptest.NewServer(handler)
	defer web.Close()

	fmt.Println(call(&mcp.StreamableClientTransport{Endpoint: "http://:key-1@" + web.Listener.Addr().String() + "/mcp"}, "greeter__greet"))
	// Output: hello
}

func ExampleHost_Shutdown() {
	h, err := host.New(greeter(), host.Options{})
	check(err)

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	check(h.Shutdown(ctx))
	_, err = h.ListTools(ctx, host.Client{})
	fmt.Println(errors.Is(err, host.ErrClosed))
	// Output: true
}

// stopAtOnce is an idle policy with no patience at all.
type stopAtOnce struct{}

func (stopAtOnce) CheckIdle(shared.Snapshot) shared.Decision {
	return shared.Decision{Action: shared.Stop, Reason: "impatient"}
}

// A program may bring its own policies, and watch what comes of them.
func ExampleOptions() {
	events := make(chan shared.Event, 16)
	h, err := host.New(greeter(), host.Options{IdlePolicy: stopAtOnce{}, Observer: func(e shared.Event) { events <- e }})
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
