//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Where the halves of two grams would be if the stride were 0: low, low, high, high.
DATA halves<>+0(SB)/8, $0x0302010003020100
DATA halves<>+8(SB)/8, $0x0706050407060504
GLOBL halves<>(SB), RODATA|NOPTR, $16

DATA factors<>(SB)/8, $const_multiplier
GLOBL factors<>(SB), RODATA|NOPTR, $8

// func lookUpAVX2(x *index, text *byte, passed *[batch]byte, groups int)
TEXT ·lookUpAVX2(SB), NOSPLIT, $0-32
	MOVQ x+0(FP), BX
	MOVQ text+8(FP), SI
	MOVQ passed+16(FP), DI
	MOVQ groups+24(FP), CX
	MOVQ index_stride(BX), DX
	LEAQ (DX)(DX*2), R8

	// Y8 picks the halves of two grams out of sixteen bytes.
	VPBROADCASTB   index_stride(BX), Y0
	VPSLLQ         $32, Y0, Y0
	VBROADCASTI128 halves<>(SB), Y8
	VPADDB         Y0, Y8, Y8
	VPBROADCASTD   index_keep(BX), Y9
	VPBROADCASTD   (index_keep+4)(BX), Y10
	VPBROADCASTD   factors<>+0(SB), Y11
	VPBROADCASTD   factors<>+4(SB), Y12
	VPCMPEQD       Y13, Y13, Y13
	VPSRLD         $27, Y13, Y13           // 31

group:
	// Y2 and Y3 get the low and high halves of eight grams.
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(DX*4), Y0, Y0
	VMOVDQU     (SI)(DX*2), X1
	VINSERTI128 $1, (SI)(R8*2), Y1, Y1
	VPSHUFB     Y8, Y0, Y0
	VPSHUFB     Y8, Y1, Y1
	VPUNPCKLQDQ Y1, Y0, Y2
	VPUNPCKHQDQ Y1, Y0, Y3
	VPAND       Y9, Y2, Y2
	VPAND       Y10, Y3, Y3

	// Y2 gets the high half of gram * multiplier: the carry of the low halves' product, plus the two cross products.
	VPMULUDQ Y11, Y2, Y0
	VPSRLQ   $32, Y0, Y0
	VPSRLQ   $32, Y2, Y1
	VPMULUDQ Y11, Y1, Y1
	VPBLENDD $0xaa, Y1, Y0, Y0
	VPMULLD  Y12, Y2, Y2
	VPMULLD  Y11, Y3, Y3
	VPADDD   Y3, Y2, Y2
	VPADDD   Y0, Y2, Y2

	// The rest is filter.has. Each of a gram's two bits is moved to the sign of its lane.
	VPSRLD     $16, Y2, Y3
	VPCMPEQD   Y5, Y5, Y5
	VPXOR      Y4, Y4, Y4
	VPGATHERDD Y5, index_filter(BX)(Y3*4), Y4
	VPSRLD     $11, Y2, Y0
	VPSRLD     $6, Y2, Y1
	VPANDN     Y13, Y0, Y0
	VPANDN     Y13, Y1, Y1
	VPSLLVD    Y0, Y4, Y0
	VPSLLVD    Y1, Y4, Y1
	VPAND      Y0, Y1, Y0
	VMOVMSKPS  Y0, AX
	MOVB       AX, (DI)

	LEAQ (SI)(DX*8), SI
	INCQ DI
	DECQ CX
	JNZ  group
	VZEROUPPER
	RET
