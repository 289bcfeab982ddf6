package server

import (
	"context"
	"encoding/json"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/inspect"
	"github.com/shearwater-sql/shearwater/proto"
)

// inspectTables describes the layout of tables, as far as the caller may see them.
func (s *service) inspectTables(ctx context.Context, body []byte) (encoded []byte, err error) {
	var request inspect.Request
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, fault.Invalid.Errorf("cannot decode the request: %w", err)
	}
	err = s.track(ctx, &proto.Ticket{Sql: "(" + inspect.Action + ")"}, activity.Metadata, func(ctx context.Context) error {
		tables, err := inspect.Tables(ctx, s.view(ctx), request)
		if err == nil {
			encoded, err = json.Marshal(tables)
		}
		return err
	})
	return encoded, err
}
