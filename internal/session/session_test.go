package session_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/admission"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/instance"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newService serves an empty, writable folder. Without config.Auth, anyone may log in.
func newService(t *testing.T, config session.Config) *session.Service {
	if config.Auth == nil {
		config.Auth = auth.Trust{}
	}
	return must(instance.Open(t.Context(), instance.Config{
		Catalog:  catalog.Config{Store: storage.Local{}, Root: t.TempDir(), Writable: true},
		Sessions: config, Memory: memory.NewBudget(1 << 30), Workers: 3, BatchRows: 16,
	})).Sessions
}

func login(t *testing.T, service *session.Service) *session.Session {
	return must(service.Login(t.Context(), auth.Credentials{}, nil))
}

// A textSink encodes a result's one text column straight from vectors, as a protocol other than Flight would.
type textSink struct {
	result.Sink // It never stalls, and so saves nothing.
	rows        []string
}

type textEncoder struct {
	rows textChunk
	emit func(result.Chunk) error
}

type textChunk []string

func (textChunk) Release() {}

func (*textSink) NewEncoder(_ *memory.Account, _ []types.Field, emit func(result.Chunk) error) result.Encoder {
	return &textEncoder{emit: emit}
}

func (s *textSink) Send(chunk result.Chunk) error {
	s.rows = append(s.rows, chunk.Data.(textChunk)...)
	return nil
}

func (e *textEncoder) Append(batch *vector.Batch) error {
	for row := range batch.Len {
		e.rows = append(e.rows, strings.Clone(vector.At[string](batch.Columns[0], row)))
	}
	return nil
}

func (e *textEncoder) Flush() error {
	rows := e.rows
	e.rows = nil
	return e.emit(result.Chunk{Data: rows, Rows: int64(len(rows))})
}

func (*textEncoder) Close() {}

// within does work as one call.
func within(t *testing.T, s *session.Session, request session.Request, work func(*session.Call) error) (err error) {
	call := must(s.Begin(t.Context(), request))
	defer call.End(&err)
	return work(call)
}

// execute returns a statement's rows between spaces, or its SQLSTATE.
func execute(t *testing.T, s *session.Session, statement session.Statement) string {
	sink := new(textSink)
	err := within(t, s, session.Request{Kind: session.ReadRequest, SQL: statement.SQL}, func(call *session.Call) error {
		portal, err := call.Plan(statement)
		if err != nil {
			return err
		}
		if portal.Describe().Kind == session.QueryStatement {
			return portal.Query(sink)
		}
		return second(portal.Exec())
	})
	if err != nil {
		return fault.SQLState(err)
	}
	return strings.Join(sink.rows, " ")
}

func expect(t *testing.T, s *session.Session, sql, want string) {
	t.Helper()
	if got := execute(t, s, session.Statement{SQL: sql}); got != want {
		t.Errorf("%s: got %.200q, want %.200q", sql, got, want)
	}
}

func TestASinkNeedNotBeArrow(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	var want []string
	for n := range 5000 {
		want = append(want, fmt.Sprint(n))
	}
	expect(t, s, "CREATE TABLE t WITH (row_group_rows = 100) AS SELECT n FROM generate_series(0, 4999) g(n)", "")
	expect(t, s, "SELECT n::text FROM t", strings.Join(want, " "))
	expect(t, s, "SELECT kind || row_count FROM system.queries ORDER BY started_at", "write5000 read5000 read0")
}

func TestSettingsLastForTheirSession(t *testing.T) {
	service := newService(t, session.Config{})
	s := login(t, service)
	expect(t, s, "SET timezone = 'Asia/Tokyo'", "")
	expect(t, s, "SET timezone = 'Nowhere'", fault.SQLState(second(s.CheckSetting(t.Context(), zoneSetting("Nowhere")))))
	expect(t, s, "SET schema 'absent'", "22023")
	expect(t, s, "SHOW timezone", "Asia/Tokyo")
	expect(t, login(t, service), "SHOW timezone", "UTC")
	expect(t, s, "RESET timezone", "")
	expect(t, s, "SHOW timezone", "UTC")
}

func zoneSetting(name string) session.Setting {
	return session.Setting{Name: session.TimeZoneOption, Value: name}
}

func second[T any](_ T, err error) error { return err }

func TestDeclaredParameterTypes(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	declared := []*types.Type{types.Int64, nil}
	call := must(s.Begin(t.Context(), session.Request{}))
	described := must(call.Prepare(session.Statement{SQL: "SELECT $1, $2 > now()", ParameterTypes: declared}))
	call.End(new(error))
	if !described.Parameters[0].Equal(types.Int64) || !described.Fields[0].Type.Equal(types.Int64) {
		t.Errorf("got %+v", described)
	}
	text := []*vector.Vector{vector.One(types.Text, "007")}
	statement := session.Statement{SQL: "SELECT $1::text", Parameters: text}
	if got := execute(t, s, statement); got != "007" {
		t.Errorf("without a type: got %s", got)
	}
	statement.ParameterTypes = declared[:1]
	if got := execute(t, s, statement); got != "7" {
		t.Errorf("as a bigint: got %s", got)
	}
}

func TestThereIsNoDefaultUser(t *testing.T) {
	if _, err := session.NewService(nil, nil, session.Config{}); err == nil {
		t.Error("a service was made without an authenticator")
	}
	_, hash := auth.NewToken()
	users := must(auth.New(auth.Rules{Tokens: map[string]auth.Token{"app": {Hash: hash}}}, auth.Options{}))
	if _, err := newService(t, session.Config{Auth: users}).Login(t.Context(), auth.Credentials{}, nil); err == nil {
		t.Error("a client logged in without credentials")
	}
}

func TestALongSessionFollowsAReload(t *testing.T) {
	token, hash := auth.NewToken()
	rules := func(access auth.Access) auth.Rules {
		return auth.Rules{
			Tokens: map[string]auth.Token{"app": {Hash: hash, Roles: []string{"r"}}},
			Roles:  auth.Roles{"r": {auth.Wildcard: {Access: access}}},
		}
	}
	users := must(auth.New(rules(auth.Write), auth.Options{}))
	service := newService(t, session.Config{Auth: users})
	s := must(service.Login(t.Context(), auth.Credentials{Authorization: "Bearer " + token}, nil))
	expect(t, s, "CREATE TABLE t AS SELECT 'a' AS x", "")
	if err := users.Reload(rules(auth.Read)); err != nil {
		t.Fatal(err)
	}
	expect(t, s, "DROP TABLE t", "42501")
	expect(t, s, "TABLE t", "a")
}

func TestEveryEndFreesTheSlot(t *testing.T) {
	s := login(t, newService(t, session.Config{Admission: admission.Config{MaxRunning: 1}}))
	interrupted := func(err error) func() error {
		return func() error {
			s.Cancel("key")
			return err
		}
	}
	for i, end := range []func() error{
		func() error { return nil }, func() error { fault.Raise(errors.New("a defect")); return nil },
		interrupted(errors.New("an echo")), interrupted(nil), interrupted(storage.ErrUncertain),
		func() error { return nil },
	} {
		_ = within(t, s, session.Request{CancelKey: "key"}, func(call *session.Call) error {
			if _, err := must(call.Plan(session.Statement{SQL: "DROP TABLE IF EXISTS t"})).Exec(); err != nil {
				t.Errorf("before call %d: %v", i, err)
			}
			return end()
		})
	}
}

func TestAPortalEndsWithItsCall(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	call := must(s.Begin(t.Context(), session.Request{}))
	portal := must(call.Plan(session.Statement{SQL: "CREATE VIEW v AS SELECT 'a'"}))
	call.End(new(error))
	if second(portal.Exec()) == nil || second(call.Plan(session.Statement{SQL: "SELECT 1"})) == nil {
		t.Error("the call was used after its end")
	}
	expect(t, s, "SELECT table_name FROM information_schema.views WHERE table_name = 'v'", "")
}

func TestAPortalRunsOnceAndOnlyAsItsKind(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	expect(t, s, "CREATE TABLE t (x text)", "")
	call := must(s.Begin(t.Context(), session.Request{}))
	for _, sql := range []string{"INSERT INTO t VALUES ('a')", "SET timezone = 'Asia/Tokyo'", "TABLE t"} {
		portal := must(call.Plan(session.Statement{SQL: sql}))
		right := func() error { return second(portal.Exec()) }
		wrong := func() error { return portal.Query(new(textSink)) }
		if portal.Describe().Kind == session.QueryStatement {
			right, wrong = wrong, right
		}
		if misrun, first, again := wrong(), right(), right(); misrun == nil || first != nil || again == nil {
			t.Errorf("%s: got %v, then %v, then %v", sql, misrun, first, again)
		}
	}
	call.End(new(error))
	expect(t, s, "TABLE t", "a")
	expect(t, s, "SHOW timezone", "Asia/Tokyo")
}

func TestASessionHasOneCallAtATime(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	first := must(s.Begin(t.Context(), session.Request{}))
	if second(s.Begin(t.Context(), session.Request{})) == nil {
		t.Error("a second call began")
	}
	first.End(new(error))
	next := must(s.Begin(t.Context(), session.Request{}))
	defer next.End(new(error))
	first.End(new(error))
	if second(s.Begin(t.Context(), session.Request{})) == nil {
		t.Error("ending a call twice freed the session")
	}
}

func TestVirtualTablesAreReadWhenAQueryRunsAndNeedNoSlot(t *testing.T) {
	service := newService(t, session.Config{Admission: admission.Config{MaxRunning: 1}})
	reading := must(login(t, service).Begin(t.Context(), session.Request{}))
	defer reading.End(new(error))
	portal := must(reading.Plan(session.Statement{SQL: "SELECT column_name FROM information_schema.columns"}))

	var names []string
	for n := range 40 {
		names = append(names, fmt.Sprint("c", n))
	}
	writing := must(login(t, service).Begin(t.Context(), session.Request{}))
	defer writing.End(new(error)) // until then it holds the only slot
	must(must(writing.Plan(session.Statement{SQL: "CREATE TABLE t (" + strings.Join(names, " int, ") + " int)"})).Exec())

	sink := new(textSink)
	if err := portal.Query(sink); err != nil || len(sink.rows) < 40 || !slices.Equal(sink.rows[:40], names) {
		t.Errorf("got %q, %v", sink.rows, err)
	}
	expect(t, login(t, service), "SELECT count(*)::text FROM system.queries WHERE state = 'running'", "3")
}

func TestAWriteCanReadAVirtualTable(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	expect(t, s, "CREATE TABLE a (x int)", "")
	expect(t, s, "CREATE TABLE t AS SELECT table_name FROM information_schema.columns WHERE column_name = 'x'", "")
	expect(t, s, "TABLE t", "a")
}

func TestSQLStatesOfWrites(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	expect(t, s, "CREATE TABLE t (x int NOT NULL)", "")
	expect(t, s, "CREATE VIEW v AS TABLE t", "")
	expect(t, s, "INSERT INTO t VALUES (NULL)", "23502")
	expect(t, s, "INSERT INTO t VALUES ('one')", "22P02")
	expect(t, s, "CREATE TABLE u (x int, y int) WITH (sort_by = 'z')", "42703")
	expect(t, s, "DROP TABLE t", "")
	expect(t, s, "DROP TABLE t", "42P01")
	expect(t, s, "DROP TABLE nope", "42P01")
	expect(t, s, "TABLE v", "55000")
}

// A textUpload has one row, and then ends as told.
type textUpload struct {
	isRead bool
	end    error
}

func (u *textUpload) Rewind(*memory.Account) ([]types.Field, error) {
	u.isRead = false
	return []types.Field{{Name: "x", Type: types.Text}}, nil
}

func (u *textUpload) Next(*memory.Arena) (*vector.Batch, error) {
	if u.isRead {
		return nil, u.end
	}
	u.isRead = true
	return &vector.Batch{Len: 1, Columns: []*vector.Vector{vector.One(types.Text, "a")}}, nil
}

func TestAnUploadCommitsOnlyAtItsEnd(t *testing.T) {
	s := login(t, newService(t, session.Config{}))
	for _, end := range []error{io.EOF, context.Canceled, io.ErrUnexpectedEOF, io.EOF} {
		err := within(t, s, session.Request{Operation: "upload"}, func(call *session.Call) error {
			_, err := call.Ingest(session.Ingest{Path: []string{"t"}, Create: true, Append: true}, &textUpload{end: end})
			return err
		})
		if (err == nil) != errors.Is(end, io.EOF) {
			t.Errorf("after %v: got %v", end, err)
		}
	}
	expect(t, s, "TABLE t", "a a")
}
