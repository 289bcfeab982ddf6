package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// A state is the outcome of a log's actions up to a version.
type state struct {
	folder  folder
	version int64 // -1 before the first commit
	// source is the file of the log that version was read from. While it is
	// unchanged, this is still the same table. If it is unset, the rest is not to be trusted.
	source storage.Object
	// checkpointed is the version of the newest checkpoint that is known.
	checkpointed int64

	protocol *protocol
	metadata *metadata
	files    map[string]*dataFile // by name
	// tombstones, by name, and progress are kept only for writers.
	tombstones map[string]*remove
	progress   map[string]*progress

	// partitions lets the files of a partition share its values.
	partitions map[string]partitionValues
	additions  int64
}

// A dataFile is immutable.
type dataFile struct {
	*add
	name string
	// order keeps files, and so rows, in the order of their arrival.
	order int64
}

func byArrival(a, b *dataFile) int { return cmp.Compare(a.order, b.order) }

func newState(path string, forWriter bool) *state {
	s := &state{folder: folderAt(path), version: -1, files: map[string]*dataFile{}, partitions: map[string]partitionValues{}}
	if forWriter {
		s.tombstones, s.progress = map[string]*remove{}, map[string]*progress{}
	}
	return s
}

func (s *state) forWriter() bool { return s.tombstones != nil }

func (s *state) emptied() *state {
	empty := newState(s.folder.path, s.forWriter())
	empty.folder = s.folder
	return empty
}

// exists is true again if another engine has written to a table since its drop.
func (s *state) exists() bool {
	return s.version >= 0 && s.metadata.Properties[droppedProperty] != strconv.FormatInt(s.version, 10)
}

func (s *state) liveFiles() []*dataFile { return slices.SortedFunc(maps.Values(s.files), byArrival) }

// refresh reads what is new in the log.
func (s *state) refresh(ctx context.Context, store storage.Store) (err error) {
	// A listing can miss a file that arrives while it is made, and yet show a later
	// one. Files that it shows can be cleaned away before they are read.
	for range 3 {
		if err = s.catchUp(ctx, store); fault.KindOf(err) != fault.Changed && !errors.Is(err, errGap) {
			break
		}
	}
	return err
}

func (s *state) catchUp(ctx context.Context, store storage.Store) (err error) {
	defer fault.Recover(&err)
	if s.source.Path != "" {
		if s.forWriter() && s.isNewest(ctx, store) {
			return nil
		}
		l, err := s.folder.list(ctx, store, s.version)
		if err != nil {
			return err
		}
		if commits, err := l.after(s.version); err == nil && l.has(s.source) {
			if len(l.checkpoints) > 0 {
				s.checkpointed = l.checkpoints[0].version
			}
			return s.replay(ctx, store, commits)
		}
	}
	l, err := s.folder.list(ctx, store, 0)
	if err != nil {
		return err
	}
	// A checkpoint only saves time, so an earlier start may do in place of a damaged one.
	var first error
	for _, start := range append(l.checkpoints, checkpoint{version: -1}) {
		*s = *s.emptied()
		commits, err := l.after(start.version)
		if err == nil {
			if err = s.restore(ctx, store, start); err == nil {
				return s.replay(ctx, store, commits)
			}
		}
		if first = cmp.Or(first, err); fault.KindOf(err) != fault.Damaged || errors.Is(err, errGap) {
			break
		}
	}
	return first
}

// isNewest spares a writer the listing of a long log. A reader needs it to be watched.
func (s *state) isNewest(ctx context.Context, store storage.Store) bool {
	if _, err := store.Stat(ctx, s.folder.inLog(commitName(s.version+1))); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	// Logs are cleaned oldest first, so the next commit cannot have come and gone.
	source, err := store.Stat(ctx, s.source.Path)
	return err == nil && sameFile(source, s.source)
}

func (s *state) advance(commit storage.Object, actions []action) error {
	s.source = storage.Object{}
	if err := s.apply(actions); err != nil {
		return err
	}
	s.version, s.source = s.version+1, commit
	return nil
}

func (s *state) replay(ctx context.Context, store storage.Store, commits []storage.Object) error {
	err := readCommits(ctx, store, commits, func(commit storage.Object, actions []action) error {
		return s.advance(commit, actions)
	})
	switch {
	case err != nil || s.version < 0:
		return err
	case s.protocol == nil || s.metadata == nil:
		s.source = storage.Object{}
		return fault.Damaged.Errorf("its log has no protocol or no metadata")
	default:
		return nil
	}
}

// apply takes in actions that have no order among themselves.
func (s *state) apply(actions []action) error {
	for _, a := range actions {
		s.protocol, s.metadata = cmp.Or(a.Protocol, s.protocol), cmp.Or(a.Metadata, s.metadata)
		if a.Progress != nil && s.forWriter() {
			s.progress[a.Progress.Application] = a.Progress
		}
		if a.Remove != nil {
			if err := s.remove(a.Remove); err != nil {
				return err
			}
		}
		if a.Add != nil {
			if err := s.add(a.Add); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *state) add(a *add) error {
	name, err := s.folder.name(a.URI)
	if err != nil {
		return err
	}
	if key := a.Partition.key(); s.partitions[key] != nil {
		a.Partition = s.partitions[key]
	} else {
		s.partitions[key] = a.Partition
	}
	if a.Stats == "" && a.TypedStats != nil {
		a.Stats = a.TypedStats()
	}
	a.TypedStats = nil
	s.additions++
	s.files[name] = &dataFile{a, name, s.additions}
	delete(s.tombstones, name)
	return nil
}

func (s *state) remove(r *remove) error {
	name, err := s.folder.name(r.URI)
	if err != nil {
		return err
	}
	// A file that gets a new deletion vector is added with it and removed with the old.
	if file := s.files[name]; file != nil && file.Deletions.id() != r.Deletions.id() {
		return nil
	}
	delete(s.files, name)
	if s.forWriter() {
		s.tombstones[name] = &remove{URI: r.URI, Removed: r.Removed}
	}
	return nil
}
