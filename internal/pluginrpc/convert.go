package pluginrpc

import (
	"errors"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
	"github.com/mcpherd/mcpherd/shared"
)

// chunkSize keeps each frame well under gRPC's default limit of 4 MiB.
const chunkSize = 1 << 20

// sendChunks calls send for each chunk of data, and once if there is none.
func sendChunks(data []byte, send func(chunk []byte, more bool) error) error {
	for ; len(data) > chunkSize; data = data[chunkSize:] {
		if err := send(data[:chunkSize], true); err != nil {
			return err
		}
	}
	return send(data, false)
}

func joinChunk(earlier, chunk []byte) []byte {
	if earlier == nil {
		return chunk
	}
	return append(earlier, chunk...)
}

// text makes s fit for a protobuf string, which must be UTF-8.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func fieldsToProto(fields []shared.Field) []*pb.Field {
	var out []*pb.Field
	for _, f := range fields {
		out = append(out, &pb.Field{
			Name: f.Name, Type: string(f.Type), Required: f.Required, Description: f.Description, Fields: fieldsToProto(f.Fields),
			Choices: f.Choices, Secret: f.Secret,
		})
	}
	return out
}

func fieldsFromProto(fields []*pb.Field) []shared.Field {
	var out []shared.Field
	for _, f := range fields {
		out = append(out, shared.Field{
			Name: f.GetName(), Type: shared.FieldType(f.GetType()), Required: f.GetRequired(),
			Description: f.GetDescription(), Fields: fieldsFromProto(f.GetFields()), Choices: f.GetChoices(), Secret: f.GetSecret(),
		})
	}
	return out
}

func failureToProto(err error) *pb.Failure {
	out := &pb.Failure{Message: text(err.Error())}
	if f, ok := errors.AsType[*shared.Failure](err); ok {
		out.Kind, out.RetryAfterMs, out.NotRun = pb.Failure_Kind(f.Kind), f.RetryAfter.Milliseconds(), f.NotRun
	}
	return out
}

func failureFromProto(f *pb.Failure) *shared.Failure {
	return &shared.Failure{
		Kind:       shared.FailureKind(f.GetKind()),
		Message:    f.GetMessage(),
		RetryAfter: time.Duration(f.GetRetryAfterMs()) * time.Millisecond,
		NotRun:     f.GetNotRun(),
	}
}

func requestToProto(req shared.ConnectRequest) *pb.Open {
	open := &pb.Open{
		Server: text(req.Server), Settings: req.Settings,
		Dir: []byte(req.Dir), StateDir: []byte(req.StateDir), RunDir: []byte(req.RunDir),
		StopGraceMs: req.StopGrace.Milliseconds(), MaxMessageSize: int64(req.MaxMessageSize),
	}
	for _, entry := range req.Env {
		open.Env = append(open.Env, []byte(entry))
	}
	return open
}

func requestFromProto(open *pb.Open) shared.ConnectRequest {
	req := shared.ConnectRequest{
		Server: open.GetServer(), Settings: open.GetSettings(),
		Dir: string(open.GetDir()), StateDir: string(open.GetStateDir()), RunDir: string(open.GetRunDir()),
		StopGrace:      time.Duration(open.GetStopGraceMs()) * time.Millisecond,
		MaxMessageSize: int(open.GetMaxMessageSize()),
	}
	for _, entry := range open.GetEnv() {
		req.Env = append(req.Env, string(entry))
	}
	return req
}
