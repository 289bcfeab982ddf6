package server

import (
	"context"
	"strings"

	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// healthService is gRPC's, except that its watchers do not hold up the server's stop.
type healthService struct {
	*health.Server
	ended context.Context
	end   context.CancelFunc
}

func newHealthService() *healthService {
	h := &healthService{Server: health.NewServer()}
	h.ended, h.end = context.WithCancel(context.Background())
	h.SetServingStatus(flightpb.FlightService_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_SERVING)
	return h
}

// isHealthCheck picks out the calls that need no login: a balancer has none.
func isHealthCheck(method string) bool {
	return strings.HasPrefix(method, "/"+healthpb.Health_ServiceDesc.ServiceName+"/")
}

// Watch refuses an unknown name, which the library would remember for ever.
func (h *healthService) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	if _, err := h.Check(stream.Context(), request); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(h.ended, cancel)()
	err := h.Server.Watch(request, &grpc.GenericServerStream[healthpb.HealthCheckRequest, healthpb.HealthCheckResponse]{ServerStream: streamWithContext{stream, ctx}})
	if h.ended.Err() != nil {
		// An idle server stops too quickly for the library to have said so.
		return stream.Send(&healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_NOT_SERVING})
	}
	return err
}

// IsServing reports whether the server takes new queries.
func (s *Server) IsServing() bool {
	response, _ := s.health.Check(context.Background(), &healthpb.HealthCheckRequest{})
	return response.GetStatus() == healthpb.HealthCheckResponse_SERVING
}
