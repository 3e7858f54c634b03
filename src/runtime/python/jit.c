/*
 * After a call that can fail, the JIT's code branches to a stub that gives up on the trace. That
 * stub has the index of the instruction, since the interpreter must go on from there.
 */
#include "runtime/python/jit.h"

#include "runtime/core/diagnostics.h"
#include "runtime/core/runtime.h"
#include "runtime/patch/x86_decoder.h"

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__

enum {
	MOST_INSTRUCTIONS = 96, /* Between a call and the test of its result. */
	MOST_STUB_INSTRUCTIONS = 32,
	BYTECODE_UNIT_BYTES = 2,
	REX_WIDE = 8,
	MOVE_CONSTANT = 0xb8, /* Plus the number of a register. */
	RETURN = 0xc3,
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
	INDIRECT = 0xff,
};

typedef enum {
	STUB_NONE,
	STUB_OF_FAILURE,
	STUB_OF_GUARD, /* It belongs to what comes after the call, so the call cannot fail. */
} stub_sort;

/* The code may as well be another compiler's. *page is the last that could be read. */
static bool decode(const uint8_t *at, uintptr_t *page, x86_instruction *found)
{
	uintptr_t first = page_floor((uintptr_t)at);
	uintptr_t last = page_floor((uintptr_t)at + X86_LONGEST_BYTES);
	if ((first != *page && !system_can_read((const void *)first)) ||
	    (last != first && !system_can_read((const void *)last)))
		return false;
	*page = first;
	return x86_decode(at, at + X86_LONGEST_BYTES, found);
}

static bool read_constant(const x86_instruction *instruction, uint64_t *constant)
{
	if ((instruction->opcode & ~7) != MOVE_CONSTANT || !(instruction->rex & REX_WIDE))
		return false;
	memcpy(constant, instruction->end - sizeof(*constant), sizeof(*constant));
	return true;
}

static stub_sort read_stub(const uint8_t *at, uintptr_t *page, uint64_t *index)
{
	static const uint8_t clears_result[] = { 0x31, 0xc0 };
	/*
	 * Since 3.15 a sum of ints fails by a side exit, whose record is noted in the thread state.
	 */
	static const uint8_t notes_exit[] = { 0x49, 0x89, 0x87 };
	bool has_constant = false, follows_constant = false, fails = false;
	x86_instruction next;
	for (int i = 0; i < MOST_STUB_INSTRUCTIONS && decode(at, page, &next); i++) {
		if (follows_constant && !memcmp(at, notes_exit, sizeof(notes_exit)) &&
		    *index % sizeof(uint64_t) == 0 && system_can_read((const void *)*index)) {
			*index = *(const uint32_t *)*index;
			return STUB_OF_FAILURE;
		}
		if (next.opcode == RETURN)
			return fails && has_constant ? STUB_OF_FAILURE : STUB_OF_GUARD;
		bool jumps = next.opcode == JUMP || next.opcode == SHORT_JUMP;
		if ((next.is_branch && !jumps) || next.opcode == INDIRECT)
			break;
		follows_constant = read_constant(&next, index);
		has_constant |= follows_constant;
		fails |= !memcmp(at, clears_result, sizeof(clears_result));
		at = jumps ? next.target : next.end;
	}
	return STUB_NONE;
}

static uintptr_t find_position(uintptr_t pc, address_range bytecode)
{
	uintptr_t page = 0;
	x86_instruction next = { .end = (const uint8_t *)pc };
	for (int i = 0; i < MOST_INSTRUCTIONS && decode(next.end, &page, &next); i++) {
		uint64_t value = 0;
		/* This stores the position of a later instruction. */
		if (read_constant(&next, &value) && range_holds(bytecode, value))
			break;
		stub_sort stub = next.is_branch && next.opcode != CALL
					 ? read_stub(next.target, &page, &value)
					 : STUB_NONE;
		if (stub == STUB_NONE)
			continue;
		return stub == STUB_OF_FAILURE &&
				       value < (bytecode.end - bytecode.start) / BYTECODE_UNIT_BYTES
			       ? bytecode.start + value * BYTECODE_UNIT_BYTES
			       : 0;
	}
	return 0;
}

#endif

uintptr_t python_jit_position(unsigned minor, uintptr_t pc, address_range bytecode)
{
#ifdef __x86_64__
	if (minor >= 14)
		return find_position(pc, bytecode);
#endif
	(void)minor, (void)pc, (void)bytecode;
	const char *setting = getenv("PYTHON_JIT");
	if (setting && *setting && *setting != '0')
		diagnostics_mark(
			"under this Python's JIT, memory may be charged to an earlier line; "
			"record with PYTHON_JIT=0");
	return 0;
}
