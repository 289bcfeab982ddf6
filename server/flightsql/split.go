package flightsql

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/proto"
)

const (
	// endpointsOption is the most endpoints that a result may have, or endpointsBySize.
	endpointsOption = "endpoints"
	endpointsBySize = "auto"
	maxEndpoints    = 4096
	// Each ticket repeats its query. Together, and without their files, they take at most
	// repeatedBytes, so that 100,000 files still fit the 4 MiB that gRPC accepts by default.
	repeatedBytes = 3 << 20
	// ticketBytes is about what a ticket holds besides its query and files.
	ticketBytes = 400
	// repeatable is the app_metadata of an endpoint that gives the same rows, in the same
	// order, whenever it gives any. A client can resume one by passing over what it has.
	repeatable = "repeatable"
)

func checkEndpoints(value string) (string, error) {
	if value == endpointsBySize {
		return value, nil
	}
	if n, err := strconv.Atoi(value); err == nil && 1 <= n && n <= maxEndpoints {
		return strconv.Itoa(n), nil
	}
	return "", fault.InvalidSetting.Errorf("%s cannot be %.64q; it can be %s, or a number from 1 to %d",
		endpointsOption, value, endpointsBySize, maxEndpoints)
}

func wantsSplit(o options) bool {
	return overlay(defaultOptions, o)[endpointsOption] != defaultOptions[endpointsOption]
}

// splitInfo returns an endpoint for each part of a query, or the usual one if it has no parts.
func (s *service) splitInfo(ctx context.Context, sub *submission, query response) (*flight.FlightInfo, error) {
	ticket := sub.ticket
	count := session.PartCount{Max: maxEndpoints, BySize: ticket.Options[endpointsOption] == endpointsBySize}
	if !count.BySize {
		count.Max, _ = strconv.Atoi(ticket.Options[endpointsOption]) // it is valid
	}
	if opensAllEndpoints(ctx) {
		count.Max = min(count.Max, maxOpenEndpoints)
	}
	count.Max = max(1, min(count.Max, repeatedBytes/(protobuf.Size(ticket)+ticketBytes)))
	parts, err := query.split(count)
	if err != nil {
		return nil, err
	}
	if parts == nil {
		return s.flightInfo(ctx, sub.descriptor, sub.schema, ticket)
	}
	ticket.Id = rand.Text()
	ticket.SchemaDigest = digest(sub.schema)
	endpoints := make([]*flight.FlightEndpoint, len(parts))
	for i, part := range parts {
		if ticket.Part, err = s.sealPart(part); err != nil {
			return nil, err
		}
		if endpoints[i], err = s.endpoint(ctx, ticket); err != nil {
			return nil, err
		}
	}
	return newFlightInfo(sub.descriptor, sub.schema, endpoints...), nil
}

// sealPart encrypts a part for a ticket, since not every user may know what files a table has.
func (s *service) sealPart(p session.Part) ([]byte, error) {
	return s.signer.seal(&proto.Part{
		Table: []byte(p.Table), Version: p.Version, Now: p.Now.UnixMicro(),
		Files: p.Files, FirstGroup: p.FirstGroup, LastGroup: p.LastGroup, Digest: p.Digest,
	})
}

// openPart reverses sealPart. It returns nil for a ticket that has no part.
func (s *service) openPart(sealed []byte) (*session.Part, error) {
	if sealed == nil {
		return nil, nil
	}
	var p proto.Part
	if err := s.signer.unseal(sealed, &p); err != nil {
		return nil, err
	}
	return &session.Part{
		Table: string(p.Table), Version: p.Version, Now: time.UnixMicro(p.Now),
		Files: p.Files, FirstGroup: p.FirstGroup, LastGroup: p.LastGroup, Digest: p.Digest,
	}, nil
}
