package memory

const (
	// A chunk is 1/chunkDivisor of the budget, up to maxChunkBytes.
	maxChunkBytes = 256 << 10
	chunkDivisor  = 4096
	// maxSpareChunks has room for the buffers that a typical batch takes and gives back.
	maxSpareChunks = 4
)

// ChildInChunks is Child for one worker. The account charges its parent a chunk at a time, and keeps
// a little of what is released, so that most of its work touches no counter that other cores use.
// The caller calls ReturnSpare, and does not close it.
func (a *Account) ChildInChunks() *Account {
	child := a.Child()
	if child != nil {
		child.chunk = min(a.Limit()/chunkDivisor, maxChunkBytes)
	}
	return child
}

// ReturnSpare makes an account of ChildInChunks an ordinary one.
func (a *Account) ReturnSpare() {
	if a != nil {
		a.parent.Release(max(a.spare.Swap(-1), 0))
	}
}

// chargeParent pays for bytes from the spare, or else from the parent.
func (a *Account) chargeParent(bytes, ceiling int64) bool {
	if a.chunk == 0 || a.spare.Load() < 0 {
		return a.parent.charge(bytes, ceiling)
	}
	if _, taken := addWithin(&a.spare, -bytes, 0, maxAllocation); taken {
		return true
	}
	if bytes >= a.chunk || !a.parent.charge(a.chunk, ceiling) {
		return a.parent.charge(bytes, ceiling)
	}
	if !a.keepAsSpare(a.chunk - bytes) {
		a.parent.refund(a.chunk - bytes)
	}
	return true
}

// keepAsSpare reports whether the account keeps released bytes, in place of returning them to its parent.
func (a *Account) keepAsSpare(bytes int64) (kept bool) {
	if a.chunk > 0 {
		_, kept = addWithin(&a.spare, bytes, 0, maxSpareChunks*a.chunk)
	}
	return kept
}
