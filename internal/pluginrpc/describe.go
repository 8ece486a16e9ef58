package pluginrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
	"github.com/mcpherd/mcpherd/shared"
)

// This much is kept of a check's answer.
const (
	maxProblems      = 100
	maxProblemLength = 500
)

// ErrNoCheck is the error of [Client.Check] for a plugin that does not serve the call.
var ErrNoCheck = errors.New("the plugin does not serve CheckSettings")

// A Description is what a plugin says of itself.
type Description struct {
	Schema shared.Schema
	// Checks says that [Client.Check] may be called.
	Checks bool
}

// Describe asks for the transport's schema. It refuses one against which no block
// could be checked.
func (c *Client) Describe(ctx context.Context) (Description, error) {
	answer, err := c.rpc.GetSchema(ctx, &pb.GetSchemaRequest{Types: schema.Types()})
	if err != nil {
		return Description{}, fmt.Errorf("asking the plugin for its schema: %w", c.callError(ctx, err))
	}
	fields := fieldsFromProto(answer.GetFields())
	if err := schema.Validate(fields); err != nil {
		return Description{}, fmt.Errorf("the plugin's schema is invalid: %w", err)
	}
	return Description{shared.Schema{Fields: fields, Remote: answer.GetRemote()}, answer.GetChecksSettings()}, nil
}

// Check has the transport apply its own rules.
func (c *Client) Check(ctx context.Context, req shared.CheckRequest) (problems []shared.Problem, err error) {
	answer, err := c.rpc.CheckSettings(ctx, &pb.CheckRequest{Settings: req.Settings, Unknown: req.Unknown})
	if status.Code(err) == codes.Unimplemented {
		return nil, ErrNoCheck
	} else if err != nil {
		return nil, fmt.Errorf("asking the plugin to check its settings: %w", c.callError(ctx, err))
	}
	for _, p := range answer.GetProblems() {
		problems = append(problems, shared.Problem{Field: c.shown(p.GetField()), Message: cmp.Or(c.shown(p.GetMessage()), "the transport refuses this, and gives no reason")})
	}
	problems = schema.Certain(problems, req.Unknown)
	return problems[:min(len(problems), maxProblems)], nil
}

func (c *Client) shown(text string) string {
	return printable.Line(c.runner.secrets.Text(text), maxProblemLength)
}

// callError prefers a cause to gRPC's account of its effect.
func (c *Client) callError(ctx context.Context, err error) error {
	switch child := c.runner.child; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case status.Code(err) == codes.Unavailable && child.ExitedWithin(exitNotice):
		return fmt.Errorf("it %s%s", child.Exit().Description, c.runner.quote())
	}
	return errors.New(c.shown(status.Convert(err).Message()))
}

func (s *server) GetSchema(_ context.Context, req *pb.GetSchemaRequest) (*pb.Schema, error) {
	described := s.transport.Schema()
	described.Fields = simplify(described.Fields, req.GetTypes())
	_, checks := s.transport.(shared.SettingsChecker)
	return &pb.Schema{Fields: fieldsToProto(described.Fields), Remote: described.Remote, ChecksSettings: checks}, nil
}

func (s *server) CheckSettings(ctx context.Context, req *pb.CheckRequest) (answer *pb.CheckResponse, err error) {
	checker, ok := s.transport.(shared.SettingsChecker)
	if !ok {
		return s.UnimplementedTransportServer.CheckSettings(ctx, req)
	}
	// A crash would leave only the end of its stack to quote.
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Error(codes.Internal, text(fmt.Sprint("it panicked: ", cause)))
		}
	}()
	answer = &pb.CheckResponse{}
	for _, p := range checker.CheckSettings(shared.CheckRequest{Settings: req.GetSettings(), Unknown: req.GetUnknown()}) {
		answer.Problems = append(answer.Problems, &pb.Problem{Field: text(p.Field), Message: text(p.Message)})
	}
	return answer, nil
}
