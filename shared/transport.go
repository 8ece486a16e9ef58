package shared

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"
)

// A Transport reaches MCP servers in one way. It runs in a plugin process that
// serves a single connection and then exits. It may also be a [SettingsChecker].
type Transport interface {
	// Schema describes the settings of the transport's block in a
	// configuration file. The answer must not change for a given binary.
	Schema() Schema

	// Connect starts or dials the server. It sends no MCP message: the host
	// makes the handshake. ctx bounds the attempt, not the connection. On
	// error, Connect leaves nothing running; a [*Failure] tells the host
	// what kind of error it was.
	Connect(ctx context.Context, req ConnectRequest) (Conn, error)
}

// A ConnectRequest is everything that a transport is told about a server.
type ConnectRequest struct {
	// Server is the server's name, for messages.
	Server string
	// Settings is a JSON object that conforms to the transport's [Schema].
	Settings json.RawMessage
	// Dir is where a process should run, unless the settings say otherwise.
	Dir string
	// Env is the environment to give a process, as NAME=value. It includes
	// the marker by which the host finds the process if the plugin dies.
	Env []string
	// StateDir is the user's private folder for state that lasts.
	StateDir string
	// RunDir is a private folder that is deleted once the server is gone.
	RunDir string
	// StopGrace is how long a process may take between TERM and KILL. Zero
	// means no time at all.
	StopGrace time.Duration
	// MaxMessageSize is the largest message to accept, in bytes.
	MaxMessageSize int
	// Log takes the server's stderr, and any remark for the user's eyes. It
	// never blocks, and is safe for concurrent use.
	Log io.Writer
}

// A Conn carries JSON-RPC messages, as bytes, to and from one server. One
// goroutine calls Receive while others call Send and Close.
//
// A Conn may also be an [Abandoner], a [ProcessReporter], a [PackageReporter] or
// a [PipeConn].
type Conn interface {
	// Send passes on one message without waiting for its answer, and keeps no
	// reference to msg.Data. An error fails that message alone.
	Send(msg Outgoing) error

	// Receive waits for the next message or failure. The data is valid until
	// the next call. An error ends the connection and should say why.
	Receive() (Incoming, error)

	// Close stops the server or ends the session, and unblocks Receive. It
	// returns once nothing is left running, or else with [ErrSurvivors]. Any
	// error goes to the server's log.
	Close() error
}

// Outgoing is a message for the server.
type Outgoing struct {
	// Seq numbers the messages of a connection, from 1.
	Seq uint64
	// Data is one JSON-RPC message.
	Data []byte
	// Revision is the MCP revision in force; empty until one is agreed.
	Revision string
	// Metadata holds the HTTP headers that mirror the message (Mcp-Method,
	// Mcp-Name, Mcp-Param-*), already encoded. Only a transport whose schema
	// is Remote gets any.
	Metadata map[string]string
	// Deferred, if set, lets the Conn hold the message for an instant, to write it
	// together with others. Should that write fail, Deferred gets the error that
	// Send would have returned. It does not cross to a plugin.
	Deferred func(error)
}

// Incoming is a message from the server, or word that one of ours failed.
// Failures travel beside the messages so that a server cannot forge one.
type Incoming struct {
	// Seq is the outgoing message that this relates to; 0 if unknown.
	Seq uint64
	// Data is one JSON-RPC message. With a [TooLarge] failure it may hold the
	// head and tail of the message, which lets the host find its id.
	Data []byte
	// Failure, if set, means that message Seq will get no answer.
	Failure *Failure
}

// An Abandoner holds resources for each request, such as an HTTP stream.
type Abandoner interface {
	// Abandon says that nobody waits for an answer to message seq any more.
	Abandon(seq uint64)
}

// A ProcessReporter is a Conn that started processes. The host records them,
// and follows their descendants, so that it can clear them if the plugin dies.
type ProcessReporter interface {
	// Processes returns the ids of the processes that Connect started.
	Processes() []int
}

// A PackageReporter is a Conn that knows which release of its server runs. The
// host shows that in the server's status.
type PackageReporter interface {
	// Package returns NAME@VERSION, or "" if it is not known.
	Package() string
}

// A PipeConn is a Conn that speaks newline-delimited JSON over two pipes, and
// can step out of the byte path by handing them to the host.
type PipeConn interface {
	// HandOver gives the pipes to send, which duplicates them. If it succeeds,
	// Send is never called, and Receive only waits for the server's end.
	HandOver(send func(stdin, stdout *os.File) error) error
}
