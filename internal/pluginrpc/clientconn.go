package pluginrpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
	"github.com/mcpherd/mcpherd/shared"
)

// exitNotice is how long we wait to learn how a process ended, once its end of
// a pipe or socket has closed.
const exitNotice = 500 * time.Millisecond

// keptTail is how much is kept of the end of an oversized message, where its id may be.
const keptTail = 512

// A clientConn is the host's side of the Connect stream.
type clientConn struct {
	client *Client
	req    shared.ConnectRequest
	// life ends at release.
	life   context.Context
	cancel context.CancelFunc

	outbox   *outbox
	opened   chan *pb.Opened
	messages chan shared.Incoming
	pids     []int
	pkg      string
	// holdsTripwires is the plugin's promise of that name.
	holdsTripwires bool
	// end is called, with the cause, when the connection has ended.
	ended context.Context
	end   context.CancelCauseFunc
	// logged is closed when the stream has yielded its last frame.
	logged chan struct{}

	// These are set if the plugin handed over the server's pipes.
	pipes shared.Conn
	stdin *os.File
}

func newClientConn(client *Client, req shared.ConnectRequest) *clientConn {
	c := &clientConn{
		client: client, req: req,
		opened: make(chan *pb.Opened, 1), messages: make(chan shared.Incoming), logged: make(chan struct{}),
	}
	c.life, c.cancel = context.WithCancel(context.Background())
	c.ended, c.end = context.WithCancelCause(c.life)
	return c
}

func (c *clientConn) open(ctx context.Context) error {
	open := requestToProto(c.req)
	open.AcceptsPipes = c.acceptsPipes()
	if file, ok := c.req.Log.(interface{ Name() string }); ok {
		open.LogFile = []byte(file.Name())
	}
	if file, ok := c.req.Log.(interface{ Hidden() []string }); ok {
		for _, secret := range file.Hidden() {
			open.Hidden = append(open.Hidden, []byte(secret))
		}
	}
	c.outbox = &outbox{limit: 2 * c.req.MaxMessageSize}
	go c.readFrames(open)

	select {
	case opened := <-c.opened:
		return c.accept(opened)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ended.Done():
	}
	select {
	case opened := <-c.opened:
		return c.accept(opened) // It was brief, but may have said something.
	default:
		return context.Cause(c.ended)
	}
}

func (c *clientConn) acceptsPipes() bool { return canPassPipes && !c.client.RefusePipes }

func (c *clientConn) accept(opened *pb.Opened) error {
	for _, pid := range opened.GetPids() {
		c.pids = append(c.pids, int(pid))
	}
	c.holdsTripwires, c.pkg = opened.GetHoldsTripwires(), c.client.runner.secrets.Text(opened.GetPackage())
	if !opened.GetSentPipes() {
		return nil
	}
	if !c.acceptsPipes() {
		return errors.New("the plugin sent the server's pipes, which the host did not offer to take")
	}
	stdin, stdout, err := receivePipes(c.client.runner.lifeline)
	if err != nil {
		return err
	}
	output := &serverOutput{File: stdout}
	c.stdin, c.pipes = stdin, shared.NewStreamConn(output, stdin, c.req.MaxMessageSize)
	context.AfterFunc(c.ended, output.end)
	return nil
}

func (c *clientConn) readFrames(open *pb.Open) {
	defer close(c.logged)
	stream, err := c.client.rpc.Connect(c.life)
	if err == nil {
		c.outbox.stream = stream
		err = stream.Send(&pb.HostFrame{Frame: &pb.HostFrame_Open{Open: open}})
	}
	var data []byte
	for err == nil {
		var frame *pb.PluginFrame
		frame, err = stream.Recv()
		switch f := frame.GetFrame().(type) {
		case *pb.PluginFrame_Opened:
			select {
			case c.opened <- f.Opened:
			default:
			}
		case *pb.PluginFrame_Log:
			if c.req.Log != nil {
				_, _ = c.req.Log.Write(f.Log.GetText())
			}
		case *pb.PluginFrame_Closed:
			c.end(c.failure(f.Closed.GetCause()))
		case *pb.PluginFrame_Message:
			data = c.deliver(data, f.Message)
		}
	}
	if c.ended.Err() != nil {
		return
	}
	if runner := c.client.runner; runner.child.ExitedWithin(exitNotice) {
		c.end(fmt.Errorf("its transport plugin %s%s", runner.child.Exit().Description, runner.quote()))
	}
	c.end(fmt.Errorf("the connection to its transport plugin broke: %w", err))
}

func (c *clientConn) failure(f *pb.Failure) *shared.Failure {
	failure := failureFromProto(f)
	failure.Message = c.client.runner.secrets.Text(failure.Message)
	return failure
}

// deliver adds a chunk to data, and passes the message on if it is complete.
func (c *clientConn) deliver(data []byte, chunk *pb.Incoming) (rest []byte) {
	data = joinChunk(data, chunk.GetData())
	if head := c.req.MaxMessageSize; len(data) > head+keptTail {
		data = append(data[:head], data[len(data)-keptTail:]...)
	}
	if chunk.GetMore() {
		return data
	}
	msg := shared.Incoming{Seq: chunk.GetSeq(), Data: data}
	if chunk.GetFailure() != nil {
		msg.Failure = c.failure(chunk.GetFailure())
	} else if len(data) > c.req.MaxMessageSize {
		msg.Failure = &shared.Failure{
			Kind: shared.TooLarge, Message: fmt.Sprintf("a message is over the limit of %d bytes (max_message_size)", c.req.MaxMessageSize),
		}
	}
	select {
	case c.messages <- msg:
	case <-c.ended.Done():
	}
	return nil
}

// SetMaxMessageSize reports false unless we have the pipes: a plugin that reads the
// server itself keeps the limit that it was opened with.
func (c *clientConn) SetMaxMessageSize(limit int) bool {
	pipes, ok := c.pipes.(interface{ SetMaxMessageSize(int) bool })
	return ok && pipes.SetMaxMessageSize(limit)
}

func (c *clientConn) Send(msg shared.Outgoing) error {
	if c.pipes != nil {
		return c.pipes.Send(msg)
	}
	if c.ended.Err() != nil {
		return &shared.Failure{Kind: shared.Unreachable, Message: context.Cause(c.ended).Error(), NotRun: true}
	}
	var frames []*pb.HostFrame
	_ = sendChunks(bytes.Clone(msg.Data), func(chunk []byte, more bool) error {
		out := &pb.Outgoing{Seq: msg.Seq, Data: chunk, More: more}
		if !more {
			out.Revision, out.Metadata = text(msg.Revision), msg.Metadata
		}
		frames = append(frames, &pb.HostFrame{Frame: &pb.HostFrame_Message{Message: out}})
		return nil
	})
	return c.outbox.put(frames...)
}

func (c *clientConn) Abandon(seq uint64) {
	if c.pipes == nil {
		_ = c.outbox.put(&pb.HostFrame{Frame: &pb.HostFrame_Abandon{Abandon: &pb.Abandon{Seq: seq}}})
	}
}

func (c *clientConn) Receive() (shared.Incoming, error) {
	if c.pipes == nil {
		select {
		case msg := <-c.messages:
			return msg, nil
		case <-c.ended.Done():
			return shared.Incoming{}, context.Cause(c.ended)
		}
	}
	msg, err := c.pipes.Receive()
	if !errors.Is(err, io.EOF) {
		return msg, err
	}
	select {
	case <-c.ended.Done():
		return msg, context.Cause(c.ended)
	case <-time.After(exitNotice):
		return msg, errors.New("the server closed its stdout")
	}
}

func (c *clientConn) Processes() []int { return c.pids }
func (c *clientConn) Package() string  { return c.pkg }
func (c *clientConn) Close() error     { return c.client.Stop() }

func (c *clientConn) closeStdin() {
	if c.stdin != nil {
		_ = c.stdin.Close()
	}
}

func (c *clientConn) release() {
	c.end(shared.ErrClosed)
	// The plugin's last log frames may still be on their way.
	select {
	case <-c.logged:
	case <-time.After(exitNotice):
	}
	c.cancel()
	if c.pipes != nil {
		_ = c.pipes.Close()
	}
}
