// Package spool keeps a client that has stopped reading from holding up others.
//
// A Spool stands between a query and its result.Sink, and sends each chunk in the background. While the
// client reads, that is all. Once a send has lasted for StallTime, the query is stalled:
//
//   - If others need its memory, further chunks go to disk, and the Spool acts as the query's
//     pipeline.Brake. A scan then holds next to nothing, since its workers end with their morsels.
//   - If it still holds much, as a sort does, it runs on into the disk until it has ended.
//   - Unless it holds much that others need, it gives up its slot, and queues for one again when the
//     client has caught up.
package spool

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shearwater-sql/shearwater/internal/exec/spill"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/result"
)

const (
	// StallTime is far more than a client that is reading takes over a chunk.
	StallTime = 100 * time.Millisecond
	// A query writes at most diskPerMemory bytes to free one of memory. Its result may have no end.
	diskPerMemory = 64
	// It runs on only to free more than 1/minFreedDivisor of the budget, besides a chunk or two.
	minFreedDivisor = 256
	minFreedBytes   = 2 << 20
)

// A Slot is a query's right to run.
type Slot interface {
	// Suspend gives the slot up for now, if that is allowed. It may be called again.
	Suspend()
	// Resume waits to have it back, if it was given up.
	Resume(context.Context) error
}

// A Spool is a result.Sink and a pipeline.Brake. It serves one client, whose queries run one after another.
type Spool struct {
	result.Sink
	ctx  context.Context
	slot Slot
	// account has all that the query holds.
	account *memory.Account
	space   *spill.Space
	queue   *spill.Queue
	chunks  int
	// braking is set from when a chunk goes to disk until the query is to go on.
	braking atomic.Bool

	mu sync.Mutex
	// idle is closed when all chunks have been sent, or one has failed. It is nil until there is one.
	idle      chan struct{}
	isSending bool
	// sendingBytes is the size of the chunk that is being sent.
	sendingBytes int64
	// backlog describes the chunks in queue, without their Data.
	backlog      []result.Chunk
	backlogBytes int64
	// runsOn means that the query is writing all its rows to disk.
	runsOn bool
	err    error
}

// New returns a spool that sends to sink, which must return when ctx ends. It takes ownership of space.
func New(ctx context.Context, sink result.Sink, slot Slot, account *memory.Account, space *spill.Space) *Spool {
	return &Spool{Sink: sink, ctx: ctx, slot: slot, account: account, space: space, queue: space.NewQueue()}
}

// Chunks returns how many chunks Send has been given. No query may be running.
func (s *Spool) Chunks() int { return s.chunks }

// Send implements result.Sink. A failure to send is reported by the next call, or by Close.
func (s *Spool) Send(chunk result.Chunk) error {
	if s.chunks++; s.chunks == 1 {
		s.account.MarkUnrepeatable()
		if chunk.Bytes <= result.SmallChunkBytes {
			return s.Sink.Send(chunk) // it cannot stall, and most results have no more
		}
	}
	for isStalled := s.hasBacklog(); ; isStalled = true {
		if isStalled && s.isWorthSaving() && s.save(chunk) {
			return nil
		}
		if caughtUp, err := s.awaitClient(s.ctx); err != nil {
			chunk.Data.Release()
			return err
		} else if caughtUp {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.startSending(chunk)
			return nil
		}
	}
}

// awaitClient reports whether the client has caught up within StallTime. The query has its slot if so,
// and otherwise gives it up.
func (s *Spool) awaitClient(ctx context.Context) (caughtUp bool, err error) {
	if caughtUp, err = s.awaitIdle(ctx); !caughtUp || err != nil {
		return false, err
	}
	s.braking.Store(false)
	return true, s.slot.Resume(ctx)
}

func (s *Spool) awaitIdle(ctx context.Context) (isIdle bool, _ error) {
	s.mu.Lock()
	idle := s.idle
	s.mu.Unlock()
	if idle == nil {
		return true, nil
	}
	select {
	case <-idle:
		s.mu.Lock()
		defer s.mu.Unlock()
		return true, s.err
	case <-time.After(StallTime):
		// Slots bound how many queries hold much, so one that cannot yet give that up keeps its own.
		if !s.holdsMuch() || !s.space.IsWantedBack(s.account.Used()) {
			s.slot.Suspend()
		}
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (s *Spool) hasBacklog() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.backlog) > 0
}

// isWorthSaving reports whether a stalled query should write more to disk, so as to free its memory.
func (s *Spool) isWorthSaving() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.account.Used() - s.sendingBytes
	return s.backlogBytes < diskPerMemory*held && s.space.IsWantedBack(held) && s.queue.HasRoom()
}

// isWorthRunningOn is isWorthSaving for a query without workers, which has only its operators' rows to free.
func (s *Spool) isWorthRunningOn() bool { return s.holdsMuch() && s.isWorthSaving() }

func (s *Spool) holdsMuch() bool {
	return s.account.Used() > s.account.Limit()/minFreedDivisor+minFreedBytes
}

// save appends a chunk to the backlog, and takes ownership of it if it succeeds. If the disk
// fails, the query can still wait for its client.
func (s *Spool) save(chunk result.Chunk) (saved bool) {
	data := bytes.NewBuffer(make([]byte, 0, chunk.Bytes+result.SmallChunkBytes))
	if s.Save(data, chunk) != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isSending || s.queue.Push(data.Bytes()) != nil {
		return false
	}
	chunk.Data.Release()
	s.backlog = append(s.backlog, result.Chunk{Rows: chunk.Rows, Bytes: chunk.Bytes})
	s.backlogBytes += chunk.Bytes
	s.braking.Store(!s.runsOn)
	return true
}

// startSending sends a chunk in the background, and then any backlog. The caller holds the lock.
func (s *Spool) startSending(chunk result.Chunk) {
	s.idle, s.isSending, s.runsOn, s.sendingBytes = make(chan struct{}), true, false, chunk.Bytes
	go func() {
		err := s.send(chunk)
		for s.takeNext(&chunk, err) {
			err = s.sendSaved(chunk)
		}
	}()
}

// takeNext takes a chunk off the backlog, unless there is none or the last has failed.
func (s *Spool) takeNext(next *result.Chunk, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || len(s.backlog) == 0 {
		s.isSending, s.sendingBytes, s.err = false, 0, err
		close(s.idle)
		return false
	}
	*next, s.backlog = s.backlog[0], s.backlog[1:]
	s.sendingBytes = next.Bytes
	s.backlogBytes -= next.Bytes
	return true
}

func (s *Spool) send(chunk result.Chunk) (err error) {
	defer fault.Recover(&err)
	return s.Sink.Send(chunk)
}

func (s *Spool) sendSaved(chunk result.Chunk) (err error) {
	defer fault.Recover(&err)
	// This takes the place of the chunk before it, so it need not wait for memory.
	s.account.Overdraw(chunk.Bytes)
	defer s.account.Release(chunk.Bytes)
	data, err := s.queue.Pop()
	if err != nil {
		return err
	}
	if chunk.Data, err = s.Restore(data); err != nil {
		return err
	}
	return s.Sink.Send(chunk)
}

// IsOn implements pipeline.Brake.
func (s *Spool) IsOn() bool { return s.braking.Load() }

// AwaitRelease implements pipeline.Brake.
func (s *Spool) AwaitRelease(ctx context.Context) error {
	for !s.isWorthRunningOn() {
		if caughtUp, err := s.awaitClient(ctx); caughtUp || err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runsOn = true
	s.braking.Store(false)
	return nil
}

// Close waits until all chunks have been sent, and frees the disk.
func (s *Spool) Close() error {
	defer s.space.Close()
	for {
		if isIdle, err := s.awaitIdle(context.Background()); isIdle {
			return err
		}
	}
}
