package flightsql

import (
	"context"
	"slices"

	"google.golang.org/grpc"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/server"
)

type sessionKey struct{}

// sessionOf returns the session of an RPC. It panics if intercept has not made one.
func sessionOf(ctx context.Context) *session.Session {
	return ctx.Value(sessionKey{}).(*session.Session)
}

// intercept surrounds every RPC, so that no handler can forget a step. It logs the caller in before it reads
// the request, unless the RPC is a health check. It turns warnings, errors and panics into the RPC's ending.
func (s *service) intercept(
	target any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler,
) (err error) {
	ctx := stream.Context()
	defer reportError(ctx, &err)
	defer fault.Recover(&err)
	if server.IsHealthCheck(info.FullMethod) {
		return handler(target, stream)
	}
	caller, err := s.login(ctx)
	if err != nil {
		return err
	}
	ctx = context.WithValue(ctx, sessionKey{}, caller)
	defer setWarningsTrailer(ctx)
	received := s.intake.newReceiver(ctx, stream, !info.IsClientStream)
	defer received.close()
	return handler(target, received)
}

// asStreams returns a service whose unary methods are served as streams of one message each way, which is
// the same on the wire. gRPC reads a unary request before any interceptor runs.
func asStreams(service grpc.ServiceDesc) *grpc.ServiceDesc {
	service.Streams = slices.Clone(service.Streams)
	for _, method := range service.Methods {
		handle := func(target any, stream grpc.ServerStream) error {
			response, err := method.Handler(target, stream.Context(), stream.RecvMsg, nil)
			if err != nil {
				return err
			}
			return stream.SendMsg(response)
		}
		service.Streams = append(service.Streams,
			grpc.StreamDesc{StreamName: method.MethodName, Handler: handle, ServerStreams: true})
	}
	service.Methods = nil
	return &service
}
