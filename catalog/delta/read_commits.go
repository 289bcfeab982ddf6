package delta

import (
	"context"
	"encoding/json"
	"io"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// maxConcurrentRequests is how many files are fetched, or removed, together.
	maxConcurrentRequests = 32
	// maxCommitBytes bounds a file of JSON actions, which a writer reads whole to check it for conflicts.
	maxCommitBytes = 1 << 30
	// maxConcurrentBytes bounds the files that are fetched together.
	maxConcurrentBytes = 2 << 20
	// A larger one is replayed streamedActions at a time.
	streamedActions = 4096
)

// readCommits visits commits in order, fetching several at once.
func readCommits(
	ctx context.Context, store storage.Store, commits []storage.Object, visit func(storage.Object, []action) error,
) error {
	for len(commits) > 0 {
		n, size := 0, int64(0)
		for ; n < min(len(commits), maxConcurrentRequests) && size < maxConcurrentBytes; n++ {
			size += commits[n].Size
		}
		batch := commits[:n]
		commits = commits[n:]
		actions := make([][]action, len(batch))
		err := parallel.All(n, n, func(i int) (err error) {
			actions[i], err = readActions(ctx, store, batch[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, commit := range batch {
			if err := visit(commit, actions[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func readActions(ctx context.Context, store storage.Store, object storage.Object) ([]action, error) {
	if object.Size > maxCommitBytes {
		return nil, fault.Exhausted.Errorf("%s is larger than %d bytes", object.Path, maxCommitBytes)
	}
	text, err := storage.ReadRange(ctx, store, object, 0, object.Size)
	if err != nil {
		return nil, err
	}
	actions, err := decodeActions(text)
	if err != nil {
		return nil, fault.Damaged.Errorf("%s is damaged: %w", object.Path, err)
	}
	return actions, nil
}

// streamActions visits a commit's actions some at a time, and never holds its whole text.
func streamActions(ctx context.Context, store storage.Store, object storage.Object, visit func([]action) error) error {
	text := &rangeReader{ctx: ctx, store: store, object: object}
	for decoder := json.NewDecoder(text); ; {
		actions, err := decodeSome(decoder, streamedActions)
		switch {
		case text.err != nil:
			return text.err
		case err != nil:
			return fault.Damaged.Errorf("%s is damaged: %w", object.Path, err)
		case actions == nil:
			return nil
		}
		if err := visit(actions); err != nil {
			return err
		}
	}
}

// A rangeReader reads a file in requests of maxConcurrentBytes.
type rangeReader struct {
	ctx    context.Context
	store  storage.Store
	object storage.Object
	offset int64
	unread []byte
	err    error
}

func (r *rangeReader) Read(into []byte) (int, error) {
	if len(r.unread) == 0 {
		size := min(r.object.Size-r.offset, maxConcurrentBytes)
		if size == 0 {
			return 0, io.EOF
		}
		if r.unread, r.err = storage.ReadRange(r.ctx, r.store, r.object, r.offset, size); r.err != nil {
			return 0, r.err
		}
		r.offset += size
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
