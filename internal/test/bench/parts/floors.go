package main

import (
	"bufio"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
)

func start(command []string) (io.WriteCloser, io.Reader) {
	cmd := exec.Command(command[0], command[1:]...)
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	return in, out
}

// pump copies through a buffer. The wrappers keep io.Copy from splicing, which no
// gateway could do.
func pump(to io.Writer, from io.Reader) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 64<<10))
}

func relay(from io.Reader, to io.Writer, command []string) {
	in, out := start(command)
	go pump(to, out)
	pump(in, from)
}

func listen(path string, command []string) {
	conn := must(must(net.Listen("unix", path)).Accept())
	relay(conn, conn, command)
}

func dial(path string) {
	conn := must(net.Dial("unix", path))
	go pump(os.Stdout, conn)
	pump(conn, os.Stdin)
}

func serveHTTP(address string, copies int, command []string) {
	var waiting sync.Map // of chan *[]byte, by id
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	deliver := func(out io.Reader) {
		lines := bufio.NewScanner(out)
		for lines.Buffer(make([]byte, 64<<10), 2*largeSize); lines.Scan(); {
			if answer, ok := waiting.LoadAndDelete(string(jsonrpc.Outline(lines.Bytes()).ID)); ok {
				line := buffers.Get().(*[]byte)
				*line = append((*line)[:0], lines.Bytes()...)
				answer.(chan *[]byte) <- line
			}
		}
	}
	var servers []io.Writer
	for range copies {
		in, out := start(command)
		servers = append(servers, in)
		go deliver(out)
	}
	var calls atomic.Int64
	log.Fatal(http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		id, answer := jsonrpc.Split(body).ID, make(chan *[]byte, 1)
		if id == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		waiting.Store(string(id), answer)
		_, _ = servers[int(calls.Add(1))%copies].Write(append(body, '\n'))
		line := <-answer
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(*line)))
		_, _ = w.Write(*line)
		buffers.Put(line)
	})))
}
