package memory

import (
	"reflect"
	"unsafe"

	"github.com/shearwater-sql/shearwater/internal/invariants"
)

// This file has the checks of the invariants build. Nothing else calls them.

// checkTaken checks a buffer that is about to be handed out, and poisons it.
func (b *Buffer) checkTaken(pooled bool) {
	if pooled && !invariants.Released.Fills(b.whole) {
		invariants.Failf("a buffer of %d bytes was written after its release", len(b.whole))
	}
	invariants.Uninitialized.Fill(b.whole)
}

// retire poisons a buffer that is being released, and moves its memory to a new
// Buffer. A second release is then caught even if the memory has a new owner.
func (b *Buffer) retire() *Buffer {
	if b.whole == nil {
		invariants.Failf("a buffer was released twice")
	}
	invariants.Released.Fill(b.whole)
	moved := *b
	*b = Buffer{}
	return &moved
}

// poisonUsed poisons all that the arena has handed out since its last Reset.
func (a *Arena) poisonUsed() {
	for i, block := range a.blocks[:a.usedBlocks] {
		used := block.Bytes
		if i == a.usedBlocks-1 {
			used = used[:len(used)-len(a.free)]
		}
		invariants.Released.Fill(used)
	}
	for i, slab := range a.slabs[:a.usedSlabs] {
		used := slab[:]
		if i == a.usedSlabs-1 {
			used = used[:len(used)-len(a.freeStrings)]
		}
		invariants.Released.FillStrings(used)
	}
}

// poisonFresh poisons what Alloc is about to return.
func poisonFresh[T any](s []T) {
	switch t := reflect.TypeFor[T](); {
	case t == reflect.TypeFor[string]():
		invariants.Uninitialized.FillStrings(unsafe.Slice((*string)(unsafe.Pointer(unsafe.SliceData(s))), len(s)))
	case hasPointers(t):
		invariants.Failf("an arena would hide the pointers in %s from the collector", t)
	default:
		invariants.Uninitialized.Fill(BytesOf(s))
	}
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return hasPointers(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if hasPointers(t.Field(i).Type) {
				return true
			}
		}
		return false
	default:
		return t.Kind() > reflect.Complex128
	}
}
