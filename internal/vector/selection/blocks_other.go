//go:build !amd64 || purego

package selection

func withinBlocks[T uint32 | uint64]([]int32, []T, T, T) (count, done int) { return 0, 0 }

func betweenBlocks[T float32 | float64]([]int32, []T, T, T, bool) (count, done int) { return 0, 0 }

func setBlocks([]int32, []bool) (count, done int) { return 0, 0 }

func (*Codes) pickBlocks(_, _ []int32) (count, done int) { return 0, 0 }

func codesInRegisters() int { return 0 }
