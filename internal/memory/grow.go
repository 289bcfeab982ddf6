package memory

import "unsafe"

// maxAllocation caps requested sizes. It exceeds any budget, yet can be rounded up without
// overflow.
const maxAllocation = 1 << 60

// sizeOf returns the bytes in n elements, saturating at about maxAllocation.
func sizeOf[T any](n int) int64 {
	size := int64(unsafe.Sizeof(*new(T)))
	return min(int64(n), maxAllocation/max(size, 1)) * size
}

// Grow returns s with length n, charging any new capacity to a. Elements that
// s never held are zero.
func Grow[T any](a *Account, s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	capacity := max(n, 2*cap(s))
	a.MustReserve(sizeOf[T](capacity))
	grown := Make[T](n, capacity)
	// Copy in steps, because copying a large slice into fresh memory is slow enough to delay
	// cancellation.
	const step = 1 << 18
	for done := 0; done < len(s); done += step {
		if done > 0 {
			a.StopIfCancelled()
		}
		copy(grown[done:], s[done:min(done+step, len(s))])
	}
	a.Release(sizeOf[T](cap(s)))
	return grown
}
