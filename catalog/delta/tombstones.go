package delta

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

// maxHeldTombstones is how many of a checkpoint's tombstones a writer keeps in memory. A trickle of
// inserts leaves one for each, for a week.
const maxHeldTombstones = 4096

// An archive is a checkpoint whose tombstones were too many to keep. The zero value has none.
type archive struct {
	checkpoint
	tombstones int
}

// archiveTombstones forgets the tombstones in memory, all of which are in a checkpoint.
func (s *state) archiveTombstones(in checkpoint, count int) {
	for _, tombstone := range s.tombstones {
		s.bytes -= tombstone.bytes()
	}
	s.tombstones, s.archive = map[string]*remove{}, archive{in, count}
}

// eachTombstone visits the tombstones by their files' names, in no order.
func (s *state) eachTombstone(ctx context.Context, store storage.Store, visit func(string, *remove) error) error {
	for name, tombstone := range s.tombstones {
		if err := visit(name, tombstone); err != nil {
			return err
		}
	}
	err := s.archive.eachAction(ctx, store, s.folder, func(actions []action) error {
		for _, a := range actions {
			if a.Remove == nil {
				continue
			}
			name, err := s.folder.name(a.Remove.URI)
			if err == nil && s.files[name] == nil && s.tombstones[name] == nil {
				err = visit(name, &remove{URI: a.Remove.URI, Removed: a.Remove.Removed})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		s.source = storage.Object{} // the checkpoint may have been cleaned away, so replay the log afresh
	}
	return err
}

// allTombstones returns the tombstones by their files' names.
func (s *state) allTombstones(ctx context.Context, store storage.Store) (map[string]*remove, error) {
	all := map[string]*remove{}
	return all, s.eachTombstone(ctx, store, func(name string, tombstone *remove) error {
		all[name] = tombstone
		return nil
	})
}
