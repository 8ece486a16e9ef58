package pluginrpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
	"github.com/mcpherd/mcpherd/shared"
)

// closeMargin is how long Conn.Close may take beyond the stop grace.
const closeMargin = 15 * time.Second

// A server is the plugin's side of the RPC.
type server struct {
	pb.UnimplementedTransportServer
	transport shared.Transport
	// life ends when the plugin is to stop.
	life   context.Context
	stderr io.Writer

	claimed atomic.Bool  // by the first Connect, or else by shutdown
	grace   atomic.Int64 // a time.Duration
	closed  chan error   // the outcome of Conn.Close
}

func newServer(life context.Context, transport shared.Transport, stderr io.Writer) *server {
	return &server{transport: transport, life: life, stderr: stderr, closed: make(chan error, 1)}
}

func (s *server) Connect(stream pb.Transport_ConnectServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.GetOpen() == nil || s.claimed.Swap(true) {
		return status.Error(codes.FailedPrecondition, "a plugin serves one connection, which starts with Open")
	}
	s.closed <- s.serve(first.GetOpen(), &frameStream{stream: stream})
	return nil
}

func (s *server) serve(open *pb.Open, frames *frameStream) error {
	log := newLogRelay(frames, open)
	defer log.Flush(flushPatience)
	req := requestFromProto(open)
	req.Log = log
	s.grace.Store(int64(req.StopGrace))

	conn, err := s.connect(req)
	if err != nil {
		log.Flush(flushPatience)
		frames.sendClosed(err)
		return nil
	}
	// Nothing that waits for the host may stand between here and Close.
	go func() {
		frames.sendOpened(conn, open.GetAcceptsPipes())
		go frames.relayToServer(conn)
		err := frames.relayToHost(conn)
		log.Flush(flushPatience)
		frames.sendClosed(err)
	}()
	<-s.life.Done()
	if err := conn.Close(); err != nil {
		// A frame may not get out before the exit, but the host reads stderr to its end.
		if _, hostGone := fmt.Fprintln(s.stderr, err); hostGone != nil {
			fmt.Fprintf(log, "mcpherd: %v\n", err)
		}
		return err
	}
	return nil
}

func (s *server) connect(req shared.ConnectRequest) (conn shared.Conn, err error) {
	if req.Settings, err = makeUpForHost(s.transport, req.Settings); err != nil {
		return nil, err
	}
	if conn, err = s.transport.Connect(s.life, req); conn == nil && err == nil {
		err = errors.New("the transport's Connect returned neither a Conn nor an error")
	}
	return conn, err
}

// shutdown waits for the connection, if there is one, to be closed. Its error has been printed.
func (s *server) shutdown() error {
	if !s.claimed.Swap(true) {
		return nil
	}
	select {
	case err := <-s.closed:
		return err
	case <-time.After(time.Duration(s.grace.Load()) + closeMargin):
		err := errors.New("the transport did not close in time")
		fmt.Fprintln(s.stderr, err)
		return err
	}
}

// A frameStream relays between the gRPC stream and a Conn. It drops errors from
// the stream: they mean that the host is gone, which the lifeline also says.
type frameStream struct {
	stream pb.Transport_ConnectServer
	// sending is held for a whole message, so that chunks do not interleave.
	sending sync.Mutex
}

func (f *frameStream) send(frame *pb.PluginFrame) error {
	f.sending.Lock()
	defer f.sending.Unlock()
	return f.stream.Send(frame)
}

func (f *frameStream) sendOpened(conn shared.Conn, acceptsPipes bool) {
	opened := &pb.Opened{HoldsTripwires: holdsTripwires()}
	if reporter, ok := conn.(shared.ProcessReporter); ok {
		for _, pid := range reporter.Processes() {
			opened.Pids = append(opened.Pids, int32(pid))
		}
	}
	if reporter, ok := conn.(shared.PackageReporter); ok {
		opened.Package = strings.ToValidUTF8(reporter.Package(), "?")
	}
	if pipes, ok := conn.(shared.PipeConn); ok && acceptsPipes {
		opened.SentPipes = pipes.HandOver(sendPipes) == nil
	}
	_ = f.send(&pb.PluginFrame{Frame: &pb.PluginFrame_Opened{Opened: opened}})
}

func (f *frameStream) sendClosed(cause error) {
	_ = f.send(&pb.PluginFrame{Frame: &pb.PluginFrame_Closed{Closed: &pb.Closed{Cause: failureToProto(cause)}}})
}

func (f *frameStream) sendIncoming(msg shared.Incoming) {
	f.sending.Lock()
	defer f.sending.Unlock()
	// gRPC may read a frame after Send has returned.
	_ = sendChunks(bytes.Clone(msg.Data), func(chunk []byte, more bool) error {
		frame := &pb.Incoming{Seq: msg.Seq, Data: chunk, More: more}
		if msg.Failure != nil && !more {
			frame.Failure = failureToProto(msg.Failure)
		}
		return f.stream.Send(&pb.PluginFrame{Frame: &pb.PluginFrame_Message{Message: frame}})
	})
}

func (f *frameStream) relayToHost(conn shared.Conn) error {
	for {
		msg, err := conn.Receive()
		if err != nil {
			return err
		}
		f.sendIncoming(msg)
	}
}

func (f *frameStream) relayToServer(conn shared.Conn) {
	var data []byte
	for {
		frame, err := f.stream.Recv()
		if err != nil {
			return
		}
		if abandoner, ok := conn.(shared.Abandoner); ok && frame.GetAbandon() != nil {
			abandoner.Abandon(frame.GetAbandon().GetSeq())
		}
		msg := frame.GetMessage()
		if msg == nil {
			continue
		}
		data = joinChunk(data, msg.GetData())
		if msg.GetMore() {
			continue
		}
		err = conn.Send(shared.Outgoing{Seq: msg.GetSeq(), Data: data, Revision: msg.GetRevision(), Metadata: msg.GetMetadata()})
		if err != nil {
			f.sendIncoming(shared.Incoming{Seq: msg.GetSeq(), Failure: failureFromProto(failureToProto(err))})
		}
		data = nil
	}
}
