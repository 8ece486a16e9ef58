// Command probe is an MCP server that tries what a sandbox may forbid, on the targets
// that a test gives it. Each tool takes {"on": TARGET}, and fails if the attempt does.
// With -needs FILE, it starts only if it can read that.
//
// "probe emulate [flags] COMMAND..." instead runs a command as on a lesser kernel.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 && os.Args[1] == "emulate" {
		os.Exit(emulate(os.Args[2:]))
	}
	if len(os.Args) > 2 && os.Args[1] == "-needs" {
		if _, err := os.ReadFile(os.Args[2]); err != nil {
			log.Fatal("something is missing")
		}
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Name      string
				Arguments struct{ On string }
			}
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		result := `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"probe","version":"1"},"tools":[` + toolList() + `]}`
		if request.Method == "tools/call" {
			text, err := attempt(request.Params.Name, request.Params.Arguments.On)
			if err != nil {
				text = err.Error()
			}
			quoted, _ := json.Marshal(text)
			result = fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"isError":%t}`, quoted, err != nil)
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result)
	}
}

func toolList() string {
	var tools []string
	for name := range strings.FieldsSeq("read write chmod rename env signal descriptor unix tcp mptcp udp fetch detach hold") {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name))
	}
	return strings.Join(tools, ",")
}

// held is the memory that the tool "hold" takes.
var held []byte

func attempt(tool, on string) (string, error) {
	number, _ := strconv.Atoi(on)
	switch tool {
	case "read":
		data, err := os.ReadFile(os.ExpandEnv(on))
		return string(data), err
	case "write":
		return "", os.WriteFile(os.ExpandEnv(on), []byte("changed"), 0o600)
	case "chmod":
		return "", os.Chmod(on, 0o640)
	case "rename":
		return "", os.Rename(on, on+".moved")
	case "env":
		return os.Getenv(on), nil
	case "signal":
		if _, err := os.Stat("/proc/self/task/" + on); err == nil {
			return "", errors.New("that id is one of our own")
		}
		return "", unix.Kill(number, unix.SIGCONT)
	case "descriptor":
		_, err := unix.Write(number, []byte("leaked"))
		return "", err
	case "unix", "tcp", "mptcp", "udp":
		return greet(tool, on)
	case "fetch":
		return fetch(on)
	case "detach":
		helper := exec.Command("/bin/sleep", "600")
		helper.Env, helper.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
		return "", helper.Start()
	case "hold":
		held = []byte(strings.Repeat("x", number<<20))
		return strconv.Itoa(len(held)), nil
	}
	return "", errors.New("no such tool")
}

// greet returns what the other end says. A datagram gets no answer.
func greet(network, address string) (string, error) {
	var dialer net.Dialer
	if network == "mptcp" {
		network = "tcp"
		dialer.SetMultipathTCP(true)
	}
	conn, err := dialer.Dial(network, address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if network == "udp" {
		_, err = conn.Write([]byte("hello"))
		return "", err
	}
	data, err := io.ReadAll(conn)
	return string(data), err
}

// fetch goes through the proxy, and like Node's tells little of a failure.
func fetch(address string) (string, error) {
	proxy, err := url.Parse(os.Getenv("HTTP_PROXY"))
	if err != nil || proxy.Host == "" {
		return "", errors.New("there is no proxy")
	}
	resp, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Get(address)
	if err != nil {
		return "", errors.New("fetch failed")
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", errors.New("fetch failed")
	}
	data, err := io.ReadAll(resp.Body)
	return string(data), err
}
