package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	hello       = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	inFlight    = 32
)

// A client does as little as it can, so as not to hide the gateway's share.
type client interface {
	// request returns the size of the answer, which must be a result.
	request(method, params string) int
	// flood makes n calls, with inFlight of them under way at a time.
	flood(tool string, n int)
}

func call(c client, tool string) int { return c.request("tools/call", callParams(tool)) }

func callParams(tool string) string { return `{"name":"` + tool + `","arguments":{"text":"hello"}}` }

func appendRequest(buf []byte, id int64, method, params string) []byte {
	return fmt.Appendf(buf, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
}

func checkResult(answer []byte) error {
	if !bytes.Contains(answer[:min(len(answer), 256)], []byte(`"result"`)) {
		return fmt.Errorf("unexpected answer: %.300s", answer)
	}
	return nil
}

type stdioClient struct {
	out  io.Writer
	in   *bufio.Reader
	buf  []byte
	last int64
}

func newStdioClient(p *process) *stdioClient {
	c := &stdioClient{out: p.stdin, in: bufio.NewReaderSize(p.stdout, 64<<10)}
	c.request("initialize", hello)
	must(io.WriteString(c.out, initialized+"\n"))
	return c
}

func (c *stdioClient) send(method, params string) {
	c.last++
	c.buf = appendRequest(c.buf[:0], c.last, method, params)
	must(c.out.Write(c.buf))
}

func (c *stdioClient) receive() int {
	piece, err := c.in.ReadSlice('\n')
	if err == nil && bytes.Contains(piece[:min(len(piece), 64)], []byte(`"method"`)) {
		return c.receive()
	}
	check(checkResult(piece))
	size := len(piece)
	for ; errors.Is(err, bufio.ErrBufferFull); size += len(piece) {
		piece, err = c.in.ReadSlice('\n')
	}
	return must(size, err)
}

func (c *stdioClient) request(method, params string) int {
	c.send(method, params)
	return c.receive()
}

func (c *stdioClient) flood(tool string, n int) {
	params := callParams(tool)
	for i := range n + inFlight {
		if i >= inFlight {
			c.receive()
		}
		if i < n {
			c.send("tools/call", params)
		}
	}
}

type httpClient struct {
	http   *http.Client
	url    string
	header http.Header
	last   atomic.Int64
}

func newWebClient() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}
}

func newHTTPClient(web *http.Client, url, token string) *httpClient {
	c := &httpClient{http: web, url: url, header: http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + token},
	}}
	_, session, err := c.post(appendRequest(nil, 0, "initialize", hello))
	if c.header.Set("Mcp-Protocol-Version", "2025-11-25"); must(session, err) != "" {
		c.header.Set("Mcp-Session-Id", session)
	}
	_, _, err = c.post([]byte(initialized))
	check(err)
	return c
}

func (c *httpClient) post(body []byte) (size int, session string, err error) {
	request, err := http.NewRequest(http.MethodPost, c.url, bytes.NewReader(bytes.TrimSpace(body)))
	if err != nil {
		return 0, "", err
	}
	request.Header = c.header
	response, err := c.http.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	var head [256]byte
	n, _ := io.ReadFull(response.Body, head[:])
	rest, err := io.Copy(io.Discard, response.Body)
	if err == nil && response.StatusCode != http.StatusAccepted {
		err = checkResult(head[:n])
	}
	return n + int(rest), response.Header.Get("Mcp-Session-Id"), err
}

func (c *httpClient) request(method, params string) int {
	size, _, err := c.post(appendRequest(nil, c.last.Add(1), method, params))
	return must(size, err)
}

func (c *httpClient) flood(tool string, n int) {
	var group sync.WaitGroup
	errs := make([]error, inFlight)
	for worker := range inFlight {
		group.Go(func() {
			for i := 0; i < n/inFlight && errs[worker] == nil; i++ {
				_, _, errs[worker] = c.post(appendRequest(nil, c.last.Add(1), "tools/call", callParams(tool)))
			}
		})
	}
	group.Wait()
	check(errors.Join(errs...))
}

// metric sums the series of a site's metric whose lines begin so.
func (s site) metric(prefix string) (sum float64) {
	request := must(http.NewRequest(http.MethodGet, s.url+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	for line := range strings.Lines(string(must(io.ReadAll(response.Body)))) {
		var value float64
		if strings.HasPrefix(line, prefix) {
			must(fmt.Sscan(line[strings.LastIndexByte(line, ' '):], &value))
		}
		sum += value
	}
	return sum
}
