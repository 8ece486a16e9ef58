package main

import (
	"net"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/plugin/plugintest"
)

func TestConformance(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go func() {
				defer socket.Close()
				_ = plugintest.ServeLines(socket, socket) // It ends when the plugin does.
			}()
		}
	}()
	plugintest.Run(t, plugintest.Subject{
		Command: plugintest.Build(t, "."),
		Settings: func(plugintest.Echo) map[string]any {
			return map[string]any{"address": listener.Addr().String(), "dial_timeout": time.Minute}
		},
		Refused: map[string]map[string]any{"address": {"address": "no port"}},
	})
}
