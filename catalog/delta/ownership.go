package delta

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

var errNotOurs = fault.Denied.Errorf("it was not created by Shearwater, which never changes others' tables")

// checkOurs fails unless this engine created the table, and so may write to it. A dropped table's
// folder is ours only until another engine commits to it.
func (t *Table) checkOurs(ctx context.Context, s *state) error {
	if s.exists() {
		ours, err := t.isOurTable(ctx, s)
		if err != nil {
			return err
		}
		if !ours {
			return errNotOurs
		}
	}
	return cmp.Or(s.protocol.checkReadable(), s.protocol.checkWritable())
}

// isOurTable reports whether we created the table that has this ID, and have not dropped it.
// Properties alone prove nothing, since a clone copies them under a new ID.
func (t *Table) isOurTable(ctx context.Context, s *state) (bool, error) {
	m := s.metadata
	if m.Properties[ownedProperty] != "true" || m.Properties[droppedProperty] != "" {
		return false, nil
	}
	if id, recorded := m.Properties[ownedIDProperty]; recorded {
		return id == m.ID, nil
	}
	if t.provedOurs == m.ID {
		return true, nil
	}
	ours, err := t.logShowsOurs(ctx, s)
	if ours {
		t.provedOurs = m.ID
	}
	return ours, err
}

var errCreationFound = errors.New("the commit that created the table was found")

// logShowsOurs reports whether this engine created a table of release 0.1.0, which lacks
// ownedIDProperty. The commit that created it names its engine. If that commit has expired, any trace
// of our writing counts.
func (t *Table) logShowsOurs(ctx context.Context, s *state) (ours bool, _ error) {
	l, err := s.folder.list(ctx, t.store, 0)
	if err != nil {
		return false, err
	}
	commits := slices.SortedFunc(maps.Values(l.commits), func(a, b storage.Object) int {
		return cmp.Compare(a.Path, b.Path)
	})
	// Without the start of the log, only a change of ID tells a creation from an ALTER.
	_, nextCreates := l.commits[0]
	err = readCommits(ctx, t.store, commits, func(_ storage.Object, actions []action) error {
		byUs, m := commitField(actions, "engineInfo") == engineName, metadataIn(actions)
		switch {
		case m != nil && m.ID != s.metadata.ID:
			nextCreates = true
		case m != nil && nextCreates:
			ours = byUs
			return errCreationFound
		case byUs:
			ours = true
		}
		return nil
	})
	switch {
	case errors.Is(err, errCreationFound):
		return ours, nil
	case err != nil:
		return false, err
	}
	tombstones, err := s.allTombstones(ctx, t.store)
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.files)), maps.Keys(tombstones))
	return ours || slices.ContainsFunc(names, func(name string) bool {
		return ourFile.MatchString(storage.Base(name))
	}), err
}

// recordOwnership gives a table of release 0.1.0 its ownedIDProperty. Vacuum calls it before
// it cleans the log, whose commits are until then the only proof that the table is ours.
func (t *Table) recordOwnership(ctx context.Context) error {
	var tx *Transaction
	err := t.withState(ctx, func(s *state) (err error) {
		if s.exists() && s.metadata.Properties[ownedIDProperty] == "" {
			tx, err = t.begin(ctx, s)
		}
		return err
	})
	if err != nil || tx == nil {
		return err
	}
	tx.metadata = new(*tx.previous)
	return tx.Commit(ctx, setProperties)
}
