/*
 * Runs a function's call frame instructions up to one address (DWARF 5, section 6.4; the Linux
 * Standard Base for .eh_frame), keeping track of only what an unwind_rule can say.
 */
#include "runtime/unwind_rules.h"

#include <string.h>

enum {
	REGISTER_RBP = 6,
	REGISTER_RSP = 7,
	REGISTER_RETURN = 16,
	REGISTER_NONE = -1
};
enum {
	ENCODING_UDATA4 = 0x03,
	ENCODING_DATAREL_SDATA4 = 0x3b
};

enum {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_EXPRESSION = 0x16,
	CFA_GNU_ARGS_SIZE = 0x2e,
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

/* Where a register is saved: an offset from the frame's base, or one of these. */
enum {
	SAVED_NOT = 0,
	SAVED_UNDEFINED = 1,
	SAVED_COMPLEX = 2
};

typedef struct {
	int64_t base_offset;
	int32_t base_register, rbp, return_address, rsp;
} frame_state;

typedef struct {
	const uint8_t *at, *end;
	uintptr_t location, target;
	uint64_t code_factor;
	int64_t data_factor;
	frame_state now, initial, remembered[8];
	size_t remembered_count;
} machine;

static uint64_t read_fixed(machine *run, size_t size_bytes)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size_bytes; i++)
		value |= (uint64_t)*run->at++ << 8 * i;
	return value;
}

static int64_t read_varying(machine *run, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *run->at++;
		value |= (uint64_t)(byte & 0x7f) << shift % 64;
		if (byte & 0x80)
			continue;
		if (is_signed && byte & 0x40 && shift < 57)
			value |= UINT64_MAX << (shift + 7);
		return (int64_t)value;
	}
}

/* The number as it is stored, whatever it is relative to. */
static uint64_t read_encoded(machine *run, uint8_t encoding)
{
	static const uint8_t sizes_bytes[] = { 8, 0, 2, 4, 8, 0, 0, 0 };
	size_t size_bytes = sizes_bytes[encoding & 7];
	return size_bytes ? read_fixed(run, size_bytes) : (uint64_t)read_varying(run, false);
}

static int32_t *saved_place(frame_state *state, int64_t number)
{
	if (number == REGISTER_RBP)
		return &state->rbp;
	if (number == REGISTER_RSP)
		return &state->rsp;
	return number == REGISTER_RETURN ? &state->return_address : NULL;
}

static void save(machine *run, int64_t number, int32_t where)
{
	int32_t *place = saved_place(&run->now, number);
	if (place)
		*place = where;
}

static void save_at_offset(machine *run, int64_t number, bool is_signed)
{
	int64_t offset = read_varying(run, is_signed) * run->data_factor;
	save(run, number, offset < 0 && offset > INT32_MIN ? (int32_t)offset : SAVED_COMPLEX);
}

static void restore(machine *run, int64_t number)
{
	const int32_t *place = saved_place(&run->initial, number);
	save(run, number, place ? *place : SAVED_NOT);
}

static void skip_block(machine *run)
{
	int64_t size_bytes = read_varying(run, false);
	run->at += size_bytes;
}

static bool run_base_instruction(machine *run, uint8_t code)
{
	if (code == CFA_DEF_CFA || code == CFA_DEF_CFA_SF || code == CFA_DEF_CFA_REGISTER)
		run->now.base_register = (int32_t)read_varying(run, false);
	switch (code) {
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_OFFSET:
		run->now.base_offset = read_varying(run, false);
		return true;
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_OFFSET_SF:
		run->now.base_offset = read_varying(run, true) * run->data_factor;
		return true;
	case CFA_DEF_CFA_EXPRESSION:
		run->now.base_register = REGISTER_NONE;
		skip_block(run);
		return true;
	default:
		return code == CFA_DEF_CFA_REGISTER;
	}
}

/* False for an instruction that we leave to libgcc. */
static bool run_instruction(machine *run)
{
	uint8_t code = *run->at++;
	switch (code & 0xc0 ? code & 0xc0 : code) {
	case CFA_NOP:
		return true;
	case CFA_ADVANCE_LOC:
		run->location += (code & 0x3f) * run->code_factor;
		return true;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		run->location += read_fixed(run, 1 << (code - CFA_ADVANCE_LOC1)) * run->code_factor;
		return true;
	case CFA_OFFSET:
		save_at_offset(run, code & 0x3f, false);
		return true;
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		save_at_offset(run, read_varying(run, false), code == CFA_OFFSET_EXTENDED_SF);
		return true;
	case CFA_RESTORE:
		restore(run, code & 0x3f);
		return true;
	case CFA_RESTORE_EXTENDED:
		restore(run, read_varying(run, false));
		return true;
	case CFA_UNDEFINED:
	case CFA_SAME_VALUE:
		save(run, read_varying(run, false),
		     code == CFA_UNDEFINED ? SAVED_UNDEFINED : SAVED_NOT);
		return true;
	case CFA_REGISTER:
		save(run, read_varying(run, false), SAVED_COMPLEX);
		read_varying(run, false);
		return true;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		save(run, read_varying(run, false), SAVED_COMPLEX);
		skip_block(run);
		return true;
	case CFA_REMEMBER_STATE:
		if (run->remembered_count == COUNT_OF(run->remembered))
			return false;
		run->remembered[run->remembered_count++] = run->now;
		return true;
	case CFA_RESTORE_STATE:
		if (!run->remembered_count)
			return false;
		run->now = run->remembered[--run->remembered_count];
		return true;
	case CFA_GNU_ARGS_SIZE:
		read_varying(run, false);
		return true;
	default:
		return run_base_instruction(run, code);
	}
}

static bool run_instructions(machine *run)
{
	while (run->at < run->end && run->location < run->target)
		if (!run_instruction(run))
			return false;
	return true;
}

/* Moves to the content of a record, past its length. */
static void open_record(machine *run, const uint8_t *record)
{
	run->at = record;
	uint64_t size_bytes = read_fixed(run, 4);
	run->end = run->at + size_bytes;
}

/* Reads a CIE and runs its instructions. False if it is not of the common sort. */
static bool run_common_entry(machine *run, const uint8_t *record, uint8_t *address_encoding)
{
	open_record(run, record);
	run->at += 4;
	uint8_t version = *run->at++;
	const char *augmentation = (const char *)run->at;
	run->at += strlen(augmentation) + 1;
	run->code_factor = read_varying(run, false);
	run->data_factor = read_varying(run, true);
	if (version > 3 || augmentation[0] != 'z' || *run->at++ != REGISTER_RETURN)
		return false;

	int64_t data_bytes = read_varying(run, false);
	const uint8_t *instructions = run->at + data_bytes;
	while (*++augmentation) {
		if (!strchr("RPL", *augmentation))
			return false;
		uint8_t encoding = *run->at++;
		if (*augmentation == 'R')
			*address_encoding = encoding;
		else if (*augmentation == 'P')
			read_encoded(run, encoding);
	}
	run->at = instructions;
	return run_instructions(run);
}

static unwind_rule reduce(const frame_state *state)
{
	if (state->return_address == SAVED_UNDEFINED)
		return RULE_OUTERMOST;
	int64_t base_words = state->base_offset / 8, rbp_words = -state->rbp / 8;
	if ((state->base_register != REGISTER_RSP && state->base_register != REGISTER_RBP) ||
	    state->return_address != -8 || state->rsp != SAVED_NOT || state->rbp > 0 ||
	    state->base_offset % 8 || state->rbp % 8 || base_words <= 0 ||
	    base_words >= RULE_BASE_LIMIT || rbp_words >= RULE_RBP_LIMIT)
		return RULE_COMPLEX;
	return (unwind_rule)base_words << RULE_BASE_SHIFT |
	       (unwind_rule)rbp_words << RULE_RBP_SHIFT |
	       (state->base_register == REGISTER_RBP ? RULE_FROM_RBP : 0);
}

unwind_rule call_frame_rule(const void *frame_index, uintptr_t pc)
{
	const uint8_t *header = frame_index;
	if (header[0] != 1 || header[2] != ENCODING_UDATA4 || header[3] != ENCODING_DATAREL_SDATA4)
		return RULE_COMPLEX;
	machine run = { .at = header + 4, .target = pc };
	read_encoded(&run, header[1]);
	size_t low = 0, high = read_fixed(&run, 4);
	const struct {
		int32_t function, record;
	} *entries = (const void *)run.at;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if ((uintptr_t)(header + entries[middle].function) < pc)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return RULE_NO_DATA;

	const uint8_t *record = header + entries[low - 1].record;
	open_record(&run, record);
	uint8_t address_encoding = 0;
	if (!run_common_entry(&run, record + 4 - read_fixed(&run, 4), &address_encoding))
		return RULE_COMPLEX;
	run.initial = run.now;

	open_record(&run, record);
	run.at += 4;
	read_encoded(&run, address_encoding);
	run.location = (uintptr_t)(header + entries[low - 1].function);
	if (pc - run.location > read_encoded(&run, address_encoding))
		return RULE_NO_DATA;
	skip_block(&run);
	return run_instructions(&run) ? reduce(&run.now) : RULE_COMPLEX;
}
