//go:build !linux

package memory

func readyPages[T any]([]T) {}
