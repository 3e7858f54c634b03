/* Finds the length of an x86-64 instruction, and the address in it that depends on where it is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	X86_LONGEST_BYTES = 15,
	X86_ESCAPED = 0x100, /* Added to an opcode that follows the byte 0f. */
	X86_OTHER = 0x200,   /* Stands for any opcode of the other maps, and of VEX and EVEX. */
};

typedef struct {
	const uint8_t *start, *end;
	/* What a direct branch or an operand relative to rip refers to; otherwise NULL. */
	const uint8_t *target;
	uint16_t opcode;
	uint8_t rex, modrm;
	uint8_t distance_at; /* The offset of the bytes that give the distance to target. */
	bool is_branch;      /* It is a direct jump, conditional or not, or a direct call. */
	bool is_16_bit;
} x86_instruction;

/*
 * Decodes the instruction at code, and reads nothing from limit on. Returns false for one that is
 * cut short, for a breakpoint, and for those that compilers do not emit in ordinary functions.
 */
bool x86_decode(const uint8_t *code, const uint8_t *limit, x86_instruction *found);
