package flightsql

import (
	"context"
	"encoding/json"
	"strconv"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/proto"
)

// A client that labels a query can follow it. Both answers are an activity.Status in JSON.
const (
	// LabelHeader gives a query a name of the client's choosing.
	LabelHeader = "query-label"
	// StatusAction takes a label, and describes the caller's latest query that has it.
	StatusAction = "QueryStatus"
	// StatusTrailer ends a call that has a label.
	StatusTrailer = "query-status-bin"
)

// RowsRemovedTrailer ends a write that replaced rows, and counts them.
const RowsRemovedTrailer = "rows-removed"

// requestOf says how the work for a ticket is recorded.
func requestOf(ticket *proto.Ticket, kind session.RequestKind) session.Request {
	request := session.Request{Kind: kind, SQL: ticket.Sql, CancelKey: ticket.Id}
	if len(ticket.Command) > 0 {
		if command, err := unpack(ticket.Command); err == nil {
			request.Operation = string(protobuf.MessageName(command).Name())
		}
	}
	return request
}

// track does work as a call of the RPC's session, and reports on it in the RPC's trailers.
func track(ctx context.Context, request session.Request, work func(*session.Call) error) (err error) {
	request.Label = lastHeader(ctx, LabelHeader)
	request.OnSlot = receiverOf(ctx).letOthersIn
	call, err := sessionOf(ctx).Begin(ctx, request)
	if err != nil {
		return err
	}
	defer setStatusTrailers(ctx, call)
	defer call.End(&err)
	return work(call)
}

func setStatusTrailers(ctx context.Context, call *session.Call) {
	status := call.Status()
	if removed := status.Stats.RowsRemoved; removed > 0 {
		setTrailer(ctx, RowsRemovedTrailer, strconv.FormatInt(removed, 10))
	}
	if status.Label != "" {
		// Trailers must be small, and the client has these already.
		status.SQL, status.Error = "", ""
		encoded, _ := json.Marshal(status.ForUser()) // it holds only text and integers
		setTrailer(ctx, StatusTrailer, string(encoded))
	}
}

// queryStatus answers StatusAction.
func (*service) queryStatus(ctx context.Context, label []byte) ([]byte, error) {
	status, err := sessionOf(ctx).LatestQuery(string(label))
	if err != nil {
		return nil, err
	}
	return json.Marshal(status)
}
