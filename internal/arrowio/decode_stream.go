package arrowio

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/shearwater-sql/shearwater/internal/memory"
)

// A stream turns IPC messages into records, and validates each message before Arrow's reader sees it.
// It is that reader's ipc.MessageReader, and its allocator. Its memory is garbage collected, so a
// record stays valid while it is referred to.
type stream struct {
	*decoder
	arrow   *ipc.Reader
	receive func() (Message, error)
	// failure is the stream's original error, kept because Arrow's reader would reword it.
	failure error

	account *memory.Account
	// held is what is charged for the latest message in each slot.
	held   map[messageSlot]int64
	latest messageSlot
}

// A messageSlot identifies what a new message replaces in memory: the last record, or one of the dictionaries.
type messageSlot struct {
	kind       int
	dictionary int64
}

// newStream reads the schema. Receive returns io.EOF after the last message.
func newStream(d *decoder, account *memory.Account, receive func() (Message, error)) *stream {
	s := &stream{decoder: d, receive: receive, account: account, held: map[messageSlot]int64{}}
	var err error
	s.arrow, err = ipc.NewReaderFromMessageReader(s, ipc.WithAllocator(s))
	s.check(err)
	return s
}

// record returns the next record, or nil after the last.
func (s *stream) record() arrow.RecordBatch {
	// The next may be long in coming, and the last is no longer needed.
	s.drop(messageSlot{kind: recordMessage})
	if !s.arrow.Next() {
		s.check(s.arrow.Err())
		return nil
	}
	record := s.arrow.RecordBatch()
	record.Retain()
	for _, column := range record.Columns() {
		completeNulls(column.Data())
		if int64(column.Len()) != record.NumRows() {
			malformed("the columns differ in length")
		}
	}
	check(array.ValidateRecord(record))
	return record
}

func (s *stream) check(err error) {
	if s.failure != nil {
		reject(s.failure)
	}
	check(err)
}

// Message returns the next message.
func (s *stream) Message() (*ipc.Message, error) {
	next, err := s.receive()
	if err == nil {
		err = s.verifyAndCharge(next)
	}
	if err != nil {
		if !errors.Is(err, io.EOF) {
			s.failure = err
		}
		return nil, err
	}
	// Arrow slices a body up to its capacity.
	body := next.Body[:len(next.Body):len(next.Body)]
	return ipc.NewMessage(arrowmemory.NewBufferBytes(next.Header), arrowmemory.NewBufferBytes(body)), nil
}

func (s *stream) verifyAndCharge(message Message) (err error) {
	defer catch(&err)
	s.latest = s.verify(message.Header)
	s.drop(s.latest)
	message.Account.Close()
	s.hold(len(message.Body))
	return nil
}

func (s *stream) drop(slot messageSlot) {
	s.account.Release(s.held[slot])
	delete(s.held, slot)
}

func (s *stream) hold(bytes int) {
	if err := s.account.Reserve(int64(bytes)); err != nil {
		reject(err)
	}
	s.held[s.latest] += int64(bytes)
}

// Allocate gives room for a buffer that is being decompressed.
func (s *stream) Allocate(bytes int) []byte {
	pay := func() (err error) {
		defer catch(&err)
		s.charge(int64(bytes))
		s.hold(bytes)
		return nil
	}
	s.failure = pay()
	if s.failure != nil {
		panic(s.failure)
	}
	return make([]byte, bytes)
}

// Reallocate completes Arrow's Allocator.
func (s *stream) Reallocate(bytes int, old []byte) []byte {
	resized := s.Allocate(bytes)
	copy(resized, old)
	return resized
}

// Free does nothing.
func (*stream) Free([]byte) {}

// Retain does nothing.
func (*stream) Retain() {}

// Release does nothing.
func (*stream) Release() {}
