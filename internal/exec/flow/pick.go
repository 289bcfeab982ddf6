package flow

// Pick returns the items at some positions, such as the keys among a batch's columns.
func Pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = items[at]
	}
	return picked
}
