//go:build !purego

#include "textflag.h"

// func spread32AVX2(out *int32, count int, nulls *bool, n int, null int64)
TEXT ·spread32AVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         count+8(FP), AX
	MOVQ         nulls+16(FP), SI
	MOVQ         n+24(FP), CX
	VPBROADCASTQ null+32(FP), Y0
	VPBROADCASTD X0, Y0
	LEAQ         ·sources(SB), R8

block:
	VMOVQ     -8(SI)(CX*1), X1
	VPSLLW    $7, X1, X1
	VPMOVMSKB X1, DX
	VPMOVSXBD (R8)(DX*8), Y1
	POPCNTL   DX, DX
	LEAQ      -8(AX)(DX*1), AX // the values before this block
	VPERMD    (DI)(AX*4), Y1, Y2
	VBLENDVPS Y1, Y0, Y2, Y2
	VMOVDQU   Y2, -32(DI)(CX*4)
	SUBQ      $8, CX
	JNZ       block
	VZEROUPPER
	RET
