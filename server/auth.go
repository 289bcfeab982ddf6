package server

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/shearwater-sql/shearwater/internal/auth"
)

const (
	authorizationHeader = "authorization"
	// maxHeaderBytes has room for a JWT with hundreds of groups. gRPC's default lets
	// a stranger send 16 MiB with each call.
	maxHeaderBytes = 64 << 10
	// anonymousToken is for drivers that fail if Handshake gives them none.
	anonymousToken = "anonymous"
)

// securityOptions set up TLS, and put authentication before every method of every
// service but health, so that no handler can forget it.
func (c Config) securityOptions() []grpc.ServerOption {
	options := []grpc.ServerOption{grpc.MaxHeaderListSize(maxHeaderBytes)}
	if c.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(c.TLS)))
	}
	if c.Auth != nil {
		options = append(options, grpc.ChainUnaryInterceptor(c.authenticateUnary), grpc.ChainStreamInterceptor(c.authenticateStream))
	}
	return options
}

func (c Config) authenticateUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	ctx, err := c.authenticate(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	return handler(ctx, request)
}

func (c Config) authenticateStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, err := c.authenticate(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	return handler(service, streamWithContext{stream, ctx})
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }

// authenticate returns a context that carries the caller's identity.
func (c Config) authenticate(ctx context.Context, method string) (context.Context, error) {
	if isHealthCheck(method) {
		return ctx, nil
	}
	// Drivers that add the login token may leave their first header in place before it.
	offered := auth.Credentials{Authorization: lastHeader(ctx, authorizationHeader)}
	if client, ok := peer.FromContext(ctx); ok {
		if address, ok := client.Addr.(*net.TCPAddr); ok {
			offered.Peer = address.AddrPort()
		}
		if tls, ok := client.AuthInfo.(credentials.TLSInfo); ok && len(tls.State.VerifiedChains) > 0 {
			offered.Chain = tls.State.VerifiedChains[0]
		}
	}
	id, err := c.Auth.Authenticate(ctx, offered)
	if err != nil {
		return nil, refusalStatus(err)
	}
	return auth.NewContext(ctx, id), nil
}

// refusalStatus gives an error of package auth its code.
func refusalStatus(err error) error {
	if _, refused := errors.AsType[auth.Refusal](err); refused {
		return status.Error(codes.Unauthenticated, err.Error())
	}
	if errors.Is(err, auth.ErrIssuerDown) {
		return status.Error(codes.Unavailable, err.Error())
	}
	return err
}

// Handshake trades the call's credentials for a login token. Some drivers look for
// it in the header and some in the trailer.
func (s *service) Handshake(stream flight.FlightService_HandshakeServer) (err error) {
	token := anonymousToken
	if s.Auth != nil {
		if token, err = s.Auth.LoginToken(auth.FromContext(stream.Context())); err != nil {
			return status.Error(codes.Unauthenticated, err.Error())
		}
	}
	reply := metadata.Pairs(authorizationHeader, "Bearer "+token)
	stream.SetTrailer(reply)
	if err := stream.SendHeader(reply); err != nil {
		return err
	}
	// Some clients wait for an answer to each message, and some fail if the server
	// finishes before they do.
	for err == nil {
		var request *flight.HandshakeRequest
		if request, err = stream.Recv(); err == nil {
			err = stream.Send(&flight.HandshakeResponse{ProtocolVersion: request.ProtocolVersion})
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
