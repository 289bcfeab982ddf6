package flightsql

import (
	"io"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// An upload keeps messages for a retry only up to maxRecordedBytes, and only up to the
// memory budget divided by recordingBudgetDivisor.
const (
	maxRecordedBytes       = 16 << 20
	recordingBudgetDivisor = 32
)

// A messageSource yields the messages of an Arrow IPC stream, and then io.EOF.
type messageSource = func() (arrowio.Message, error)

// An upload is an Arrow IPC stream as a session.Upload. It records the messages of a
// small stream, so that its write can be retried after a conflict.
type upload struct {
	source messageSource
	reader *arrowio.Reader
	// windowBytes is how much of the stream gRPC may hold.
	windowBytes int64
	// recording is charged for the recorded messages, and decoding for the reader's buffers.
	recording, decoding *memory.Account
	recorded            []arrowio.Message
	overflowed          bool
}

func newUpload(source messageSource, windowBytes int64) *upload {
	return &upload{source: source, windowBytes: windowBytes}
}

// Rewind implements session.Upload.
func (u *upload) Rewind(account *memory.Account) (_ []types.Field, err error) {
	if u.overflowed {
		return nil, session.ErrCannotRewind
	}
	if u.recording == nil {
		if err := account.Reserve(u.windowBytes); err != nil {
			return nil, err
		}
		u.recording = account.Child()
	} else {
		u.decoding.Close()
	}
	u.decoding = account.Child()
	if u.reader, err = arrowio.NewReader(u.decoding, replay(slices.Clone(u.recorded), u.receive)); err != nil {
		return nil, err
	}
	return u.reader.Fields, nil
}

// Next implements session.Upload.
func (u *upload) Next(arena *memory.Arena) (*vector.Batch, error) {
	part, err := u.reader.Next()
	if err != nil {
		return nil, err
	}
	return part.Decode(arena)
}

// receive returns the client's next message, and records it while there is room.
func (u *upload) receive() (arrowio.Message, error) {
	message, err := u.source()
	if err != nil || u.overflowed {
		return message, err
	}
	bytes := int64(len(message.Header) + len(message.Body))
	limit := min(maxRecordedBytes, u.recording.Limit()/recordingBudgetDivisor)
	if u.recording.Used()+bytes <= limit && u.recording.ReserveOptional(bytes) {
		u.recorded = append(u.recorded, message)
	} else {
		u.recording.Close()
		u.recorded = nil
		u.overflowed = true
	}
	return message, nil
}

// replay yields messages, and then those of rest, which may be nil.
func replay(messages []arrowio.Message, rest messageSource) messageSource {
	return func() (arrowio.Message, error) {
		switch {
		case len(messages) > 0:
			next := messages[0]
			messages[0] = arrowio.Message{} // let it be collected
			messages = messages[1:]
			return next, nil
		case rest != nil:
			return rest()
		default:
			return arrowio.Message{}, io.EOF
		}
	}
}

// interruptible returns a source whose waits count as the client's time, and end with the call.
// Only the end of the RPC interrupts a receive, so that runs on a goroutine which can be left behind.
func interruptible(call *session.Call, messages messageSource) messageSource {
	type received struct {
		message arrowio.Message
		err     error
	}
	ctx := call.Context()
	return func() (arrowio.Message, error) {
		if err := ctx.Err(); err != nil {
			return arrowio.Message{}, err
		}
		arrived := make(chan received, 1)
		go func() {
			var next received
			defer func() { arrived <- next }()
			defer fault.Recover(&next.err)
			next.message, next.err = messages()
		}()
		var next received
		err := call.AwaitClient(func() error {
			select {
			case next = <-arrived:
				return next.err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		return next.message, err
	}
}
