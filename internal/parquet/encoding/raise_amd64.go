//go:build !purego

package encoding

import "golang.org/x/sys/cpu"

// blocksOf returns how many of n values the assembly, here or for Spread32, can take.
func blocksOf(n int) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasPOPCNT {
		return 0
	}
	return n &^ 7
}

func raiseBlocks32(codes []int32, least int32) (done int) {
	if done = blocksOf(len(codes)); done > 0 {
		raise32AVX2(&codes[0], done, int64(least))
	}
	return done
}

func raiseBlocks64(dst []int64, codes []int32, least int64) (done int) {
	if done = blocksOf(len(codes)); done > 0 {
		raise64AVX2(&dst[0], &codes[0], done, least)
	}
	return done
}

//go:noescape
func raise32AVX2(codes *int32, n int, least int64)

//go:noescape
func raise64AVX2(dst *int64, codes *int32, n int, least int64)
