package memory

import "unsafe"

// View returns the bytes of values as values of T. Neither type holds pointers.
func View[T, From any](values []From) []T {
	size := len(values) * int(unsafe.Sizeof(*new(From)))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(values))), size/int(unsafe.Sizeof(*new(T))))
}

// BytesOf returns the bytes of values.
func BytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
