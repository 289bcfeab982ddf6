//go:build !purego

#include "textflag.h"

// DI is dst, SI the next values, CX the rows left, AX the rows picked, R8 the
// table of survivors, Y6 the block's first row in each lane, and Y7 eights.
#define START \
	MOVQ         dst+0(FP), DI       \
	MOVQ         values+8(FP), SI    \
	MOVQ         n+16(FP), CX        \
	LEAQ         ·survivors(SB), R8  \
	MOVL         $8, AX              \
	VMOVD        AX, X7              \
	VPBROADCASTD X7, Y7              \
	VPXOR        Y6, Y6, Y6          \
	XORL         AX, AX

// KEEP stores the rows whose bit in DX is clear, and moves on by a block of size bytes.
#define KEEP(size) \
	VPMOVZXBD (R8)(DX*8), Y5 \
	VPADDD    Y6, Y5, Y5     \
	VMOVDQU   Y5, (DI)(AX*4) \
	VPADDD    Y7, Y6, Y6     \
	POPCNTL   DX, DX         \
	ADDQ      $8, AX         \
	SUBQ      DX, AX         \
	ADDQ      $size, SI      \
	SUBQ      $8, CX

// JOIN gathers in DX the top bits of the 64-bit lanes of two registers.
#define JOIN(low, high) \
	VMOVMSKPD low, DX  \
	VMOVMSKPD high, BX \
	SHLL      $4, BX   \
	ORL       BX, DX

// OUTSIDE sets each lane of x that is below Y0, above Y1, or NaN where Y2 is set.
#define OUTSIDE(compare, x) \
	compare $0x11, Y0, x, Y8 \
	compare $0x1e, Y1, x, Y9 \
	compare $0x03, x, x, x   \
	VPAND   Y2, x, x         \
	VPOR    Y8, Y9, Y8       \
	VPOR    Y8, x, x

// func within32(dst *int32, values unsafe.Pointer, n int, least, span uint64) int
TEXT ·within32(SB), NOSPLIT, $0-48
	START
	VPBROADCASTQ least+24(FP), Y0
	VPBROADCASTD X0, Y0
	VPBROADCASTQ span+32(FP), Y1
	VPBROADCASTD X1, Y1

loop:
	VMOVDQU   (SI), Y3
	VPSUBD    Y0, Y3, Y3
	VPCMPGTD  Y1, Y3, Y3
	VMOVMSKPS Y3, DX
	KEEP(32)
	JNZ       loop
	VZEROUPPER
	MOVQ      AX, ret+40(FP)
	RET

// func within64(dst *int32, values unsafe.Pointer, n int, least, span uint64) int
TEXT ·within64(SB), NOSPLIT, $0-48
	START
	VPBROADCASTQ least+24(FP), Y0
	VPBROADCASTQ span+32(FP), Y1

loop:
	VMOVDQU  (SI), Y3
	VMOVDQU  32(SI), Y4
	VPSUBQ   Y0, Y3, Y3
	VPSUBQ   Y0, Y4, Y4
	VPCMPGTQ Y1, Y3, Y3
	VPCMPGTQ Y1, Y4, Y4
	JOIN(Y3, Y4)
	KEEP(64)
	JNZ      loop
	VZEROUPPER
	MOVQ     AX, ret+40(FP)
	RET

// func between32(dst *int32, values unsafe.Pointer, n int, least, greatest float32, rejectNaN int) int
TEXT ·between32(SB), NOSPLIT, $0-48
	START
	VBROADCASTSS least+24(FP), Y0
	VBROADCASTSS greatest+28(FP), Y1
	VPBROADCASTQ rejectNaN+32(FP), Y2

loop:
	VMOVDQU   (SI), Y3
	OUTSIDE(VCMPPS, Y3)
	VMOVMSKPS Y3, DX
	KEEP(32)
	JNZ       loop
	VZEROUPPER
	MOVQ      AX, ret+40(FP)
	RET

// func between64(dst *int32, values unsafe.Pointer, n int, least, greatest float64, rejectNaN int) int
TEXT ·between64(SB), NOSPLIT, $0-56
	START
	VBROADCASTSD least+24(FP), Y0
	VBROADCASTSD greatest+32(FP), Y1
	VPBROADCASTQ rejectNaN+40(FP), Y2

loop:
	VMOVDQU (SI), Y3
	VMOVDQU 32(SI), Y4
	OUTSIDE(VCMPPD, Y3)
	OUTSIDE(VCMPPD, Y4)
	JOIN(Y3, Y4)
	KEEP(64)
	JNZ     loop
	VZEROUPPER
	MOVQ    AX, ret+48(FP)
	RET

// func set8(dst *int32, values unsafe.Pointer, n int) int
TEXT ·set8(SB), NOSPLIT, $0-32
	START
	VPXOR X0, X0, X0

loop:
	VMOVQ     (SI), X3
	VPCMPEQB  X0, X3, X3
	VPMOVMSKB X3, DX
	MOVBLZX   DX, DX
	KEEP(8)
	JNZ       loop
	VZEROUPPER
	MOVQ      AX, ret+24(FP)
	RET

// func coded32(dst *int32, values unsafe.Pointer, n int, flags *bool, last uint64) int
TEXT ·coded32(SB), NOSPLIT, $0-48
	START
	MOVQ         flags+24(FP), R9
	VPBROADCASTQ last+32(FP), Y0
	VPBROADCASTD X0, Y0

loop:
	// The gather has no bounds check, so a code is first cut down to the last.
	VPMINUD    (SI), Y0, Y3
	VPCMPEQD   Y2, Y2, Y2
	VPXOR      Y4, Y4, Y4
	VPGATHERDD Y2, (R9)(Y3*1), Y4
	VPSLLD     $31, Y4, Y4
	VMOVMSKPS  Y4, DX
	XORL       $0xff, DX
	KEEP(32)
	JNZ        loop
	VZEROUPPER
	MOVQ       AX, ret+40(FP)
	RET

// func fewCodedBits32(dst *int32, values unsafe.Pointer, n int, bits *codeBits) int
//
// Y0 holds the bits. A code's low five bits choose one in a word, and the next three the word.
TEXT ·fewCodedBits32(SB), NOSPLIT, $0-40
	START
	MOVQ     bits+24(FP), R9
	VMOVDQU  (R9), Y0
	VPCMPEQD Y1, Y1, Y1
	VPSRLD   $27, Y1, Y1 // 31

loop:
	VMOVDQU   (SI), Y3
	VPSRLD    $5, Y3, Y4
	VPERMD    Y0, Y4, Y4
	VPANDN    Y1, Y3, Y3 // how far the bit is from the top
	VPSLLVD   Y3, Y4, Y4
	VMOVMSKPS Y4, DX
	XORL      $0xff, DX
	KEEP(32)
	JNZ       loop
	VZEROUPPER
	MOVQ      AX, ret+32(FP)
	RET

// func codedBits32(dst *int32, values unsafe.Pointer, n int, bits *codeBits) int
//
// Z8 to Z15 hold the bits. A code's low five bits choose one in a word, the next five the word in a
// pair of registers, and the last two the pair.
TEXT ·codedBits32(SB), NOSPLIT, $0-40
	START
	MOVQ         bits+24(FP), R9
	VMOVDQU32    (R9), Z8
	VMOVDQU32    64(R9), Z9
	VMOVDQU32    128(R9), Z10
	VMOVDQU32    192(R9), Z11
	VMOVDQU32    256(R9), Z12
	VMOVDQU32    320(R9), Z13
	VMOVDQU32    384(R9), Z14
	VMOVDQU32    448(R9), Z15
	VPMOVZXBD    (R8), Y6           // the survivors when none is rejected: 0 to 7
	VPADDD       Y7, Y6, Y5
	VINSERTI64X4 $1, Y5, Z6, Z6
	VPBROADCASTD X7, Z7
	VPSLLD       $7, Z7, Z16        // 1,024
	VPSLLD       $8, Z7, Z17        // 2,048
	VPSRLD       $3, Z7, Z18        // 1
	VPADDD       Z7, Z7, Z7

loop:
	VMOVDQU32     (SI), Z0
	VPSRLD        $5, Z0, Z1
	VMOVDQA32     Z1, Z2
	VMOVDQA32     Z1, Z3
	VMOVDQA32     Z1, Z4
	VPERMI2D      Z9, Z8, Z1
	VPERMI2D      Z11, Z10, Z2
	VPERMI2D      Z13, Z12, Z3
	VPERMI2D      Z15, Z14, Z4
	VPTESTMD      Z16, Z0, K1
	VPTESTMD      Z17, Z0, K2
	VMOVDQA32     Z2, K1, Z1
	VMOVDQA32     Z4, K1, Z3
	VMOVDQA32     Z3, K2, Z1
	VPRORVD       Z0, Z1, Z1
	VPTESTMD      Z18, Z1, K1
	VPCOMPRESSD.Z Z6, K1, Z5
	VMOVDQU32     Z5, (DI)(AX*4)
	KMOVW         K1, DX
	POPCNTL       DX, DX
	ADDQ          DX, AX
	VPADDD        Z7, Z6, Z6
	ADDQ          $64, SI
	SUBQ          $16, CX
	JNZ           loop
	VZEROUPPER
	MOVQ          AX, ret+32(FP)
	RET
