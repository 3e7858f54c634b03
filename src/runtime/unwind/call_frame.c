/*
 * Runs a function's call frame instructions up to one address (DWARF 5, section 6.4; the Linux
 * Standard Base for .eh_frame), keeping track of only what an unwind_rule can say.
 */
#include "runtime/unwind/call_frame.h"

#include <string.h>

/* The CFA is given by an expression, not by a register. */
enum {
	REGISTER_NONE = -1
};

enum {
	ENCODING_UDATA4 = 0x03,
	ENCODING_SIGNED = 0x08,
	ENCODING_PCREL = 0x10,
	ENCODING_BASES = 0xf0,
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
	CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE = 0x2e,
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

/* Where a register is saved: an offset from the CFA, or one of these. */
enum {
	SAVED_NOT = 0,
	SAVED_UNDEFINED = 1,
	SAVED_COMPLEX = 2
};

typedef struct {
	int64_t cfa_offset;
	int32_t cfa_register, fp, return_address, sp;
} frame_state;

typedef struct {
	const uint8_t *at, *end;
	uintptr_t location, target;
	uint64_t code_factor;
	int64_t data_factor;
	frame_state now, initial, remembered[8];
	size_t remembered_count;
	bool has_augmentation_data;
} cfi_reader;

static uint64_t read_fixed(cfi_reader *reader, size_t size_bytes)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size_bytes; i++)
		value |= (uint64_t)*reader->at++ << 8 * i;
	return value;
}

static int64_t read_leb128(cfi_reader *reader, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *reader->at++;
		value |= (uint64_t)(byte & 0x7f) << shift % 64;
		if (byte & 0x80)
			continue;
		if (is_signed && byte & 0x40 && shift < 57)
			value |= UINT64_MAX << (shift + 7);
		return (int64_t)value;
	}
}

/* Returns the number as it is stored, whatever it is relative to. */
static uint64_t read_encoded(cfi_reader *reader, uint8_t encoding)
{
	static const uint8_t sizes_bytes[] = { 8, 0, 2, 4, 8, 0, 0, 0 };
	size_t size_bytes = sizes_bytes[encoding & 7];
	if (!size_bytes)
		return read_leb128(reader, encoding & ENCODING_SIGNED);
	uint64_t value = read_fixed(reader, size_bytes), sign = UINT64_C(1) << (8 * size_bytes - 1);
	return encoding & ENCODING_SIGNED ? (value ^ sign) - sign : value;
}

static int32_t *saved_place(frame_state *state, int64_t number)
{
	if (number == DWARF_FRAME_POINTER)
		return &state->fp;
	if (number == DWARF_STACK_POINTER)
		return &state->sp;
	return number == DWARF_RETURN_ADDRESS ? &state->return_address : NULL;
}

static void save(cfi_reader *reader, int64_t number, int32_t where)
{
	int32_t *place = saved_place(&reader->now, number);
	if (place)
		*place = where;
}

static void save_at_offset(cfi_reader *reader, int64_t number, bool is_signed)
{
	int64_t offset = read_leb128(reader, is_signed) * reader->data_factor;
	save(reader, number, offset < 0 && offset > INT32_MIN ? (int32_t)offset : SAVED_COMPLEX);
}

static void restore(cfi_reader *reader, int64_t number)
{
	const int32_t *place = saved_place(&reader->initial, number);
	save(reader, number, place ? *place : SAVED_NOT);
}

static void skip_block(cfi_reader *reader)
{
	int64_t size_bytes = read_leb128(reader, false);
	reader->at += size_bytes;
}

static bool run_cfa_instruction(cfi_reader *reader, uint8_t opcode)
{
	if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER)
		reader->now.cfa_register = (int32_t)read_leb128(reader, false);
	switch (opcode) {
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_OFFSET:
		reader->now.cfa_offset = read_leb128(reader, false);
		return true;
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_OFFSET_SF:
		reader->now.cfa_offset = read_leb128(reader, true) * reader->data_factor;
		return true;
	case CFA_DEF_CFA_EXPRESSION:
		reader->now.cfa_register = REGISTER_NONE;
		skip_block(reader);
		return true;
	default:
		return opcode == CFA_DEF_CFA_REGISTER;
	}
}

/* False for an instruction that we leave to libgcc. */
static bool run_instruction(cfi_reader *reader)
{
	uint8_t opcode = *reader->at++;
	switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
	case CFA_NOP:
	case CFA_AARCH64_NEGATE_RA_STATE: /* Every return address is stripped, signed or not. */
		return true;
	case CFA_ADVANCE_LOC:
		reader->location += (opcode & 0x3f) * reader->code_factor;
		return true;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		reader->location +=
			read_fixed(reader, 1 << (opcode - CFA_ADVANCE_LOC1)) * reader->code_factor;
		return true;
	case CFA_OFFSET:
		save_at_offset(reader, opcode & 0x3f, false);
		return true;
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		save_at_offset(reader, read_leb128(reader, false),
			       opcode == CFA_OFFSET_EXTENDED_SF);
		return true;
	case CFA_RESTORE:
		restore(reader, opcode & 0x3f);
		return true;
	case CFA_RESTORE_EXTENDED:
		restore(reader, read_leb128(reader, false));
		return true;
	case CFA_UNDEFINED:
	case CFA_SAME_VALUE:
		save(reader, read_leb128(reader, false),
		     opcode == CFA_UNDEFINED ? SAVED_UNDEFINED : SAVED_NOT);
		return true;
	case CFA_REGISTER:
		save(reader, read_leb128(reader, false), SAVED_COMPLEX);
		read_leb128(reader, false);
		return true;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		save(reader, read_leb128(reader, false), SAVED_COMPLEX);
		skip_block(reader);
		return true;
	case CFA_REMEMBER_STATE:
		if (reader->remembered_count == COUNT_OF(reader->remembered))
			return false;
		reader->remembered[reader->remembered_count++] = reader->now;
		return true;
	case CFA_RESTORE_STATE:
		if (!reader->remembered_count)
			return false;
		reader->now = reader->remembered[--reader->remembered_count];
		return true;
	case CFA_GNU_ARGS_SIZE:
		read_leb128(reader, false);
		return true;
	default:
		return run_cfa_instruction(reader, opcode);
	}
}

static bool run_instructions(cfi_reader *reader)
{
	while (reader->at < reader->end && reader->location < reader->target)
		if (!run_instruction(reader))
			return false;
	return true;
}

/* Moves to the content of a record, past its length. */
static void open_record(cfi_reader *reader, const uint8_t *record)
{
	reader->at = record;
	uint64_t size_bytes = read_fixed(reader, 4);
	reader->end = reader->at + size_bytes;
}

/* Reads a CIE and runs its instructions. False if it is not of the common sort. */
static bool run_cie(cfi_reader *reader, const uint8_t *record, uint8_t *address_encoding)
{
	open_record(reader, record);
	reader->at += 4;
	uint8_t version = *reader->at++;
	const char *augmentation = (const char *)reader->at;
	reader->at += strlen(augmentation) + 1;
	reader->code_factor = read_leb128(reader, false);
	reader->data_factor = read_leb128(reader, true);
	reader->has_augmentation_data = augmentation[0] == 'z';
	if (version > 3 || *reader->at++ != DWARF_RETURN_ADDRESS)
		return false;
	if (!reader->has_augmentation_data)
		return !augmentation[0] && run_instructions(reader);

	int64_t data_bytes = read_leb128(reader, false);
	const uint8_t *instructions = reader->at + data_bytes;
	while (*++augmentation) {
		/*
		 * On aarch64 these name the signing key and mark a tagged stack, and have no data.
		 */
		if (strchr("BG", *augmentation))
			continue;
		if (!strchr("RPL", *augmentation))
			return false;
		uint8_t encoding = *reader->at++;
		if (*augmentation == 'R')
			*address_encoding = encoding;
		else if (*augmentation == 'P')
			read_encoded(reader, encoding);
	}
	reader->at = instructions;
	return run_instructions(reader);
}

/* Returns the bits of a rule that say where the return address and the frame pointer are saved. */
static unwind_rule reduce_slots(int64_t cfa_words, int64_t return_words, int64_t fp_words)
{
	if (ARCH_PUSHES_RETURN_ADDRESS)
		return return_words == 1 && fp_words < RULE_SLOT_LIMIT ? fp_words << RULE_SLOT_SHIFT
								       : RULE_COMPLEX;
	/* gcc saves them at the bottom of the frame, and clang near its top. */
	bool is_low = return_words >= RULE_SLOT_LIMIT;
	int64_t slot = is_low ? cfa_words - return_words : return_words;
	if (return_words <= 0 || slot < 0 || slot >= RULE_SLOT_LIMIT ||
	    (fp_words && fp_words != return_words + 1))
		return RULE_COMPLEX;
	return slot << RULE_SLOT_SHIFT | (is_low ? RULE_SLOT_IS_LOW : 0) |
	       (fp_words ? RULE_SAVES_FP : 0);
}

static unwind_rule reduce(const frame_state *state)
{
	if (state->return_address == SAVED_UNDEFINED)
		return RULE_OUTERMOST;
	int64_t cfa_words = state->cfa_offset / 8;
	unwind_rule slots = reduce_slots(cfa_words, -state->return_address / 8, -state->fp / 8);
	if ((state->cfa_register != DWARF_STACK_POINTER &&
	     state->cfa_register != DWARF_FRAME_POINTER) ||
	    slots == RULE_COMPLEX || state->sp != SAVED_NOT || state->fp > 0 ||
	    state->cfa_offset % 8 || state->return_address % 8 || state->fp % 8 || cfa_words <= 0 ||
	    cfa_words >= RULE_CFA_LIMIT)
		return RULE_COMPLEX;
	return (unwind_rule)cfa_words << RULE_CFA_SHIFT | slots |
	       (state->cfa_register == DWARF_FRAME_POINTER ? RULE_FROM_FP : 0);
}

/*
 * Runs the CIE of an FDE, sets *code to what the FDE covers, and stops before its instructions.
 * Returns false if either is not of the common sort.
 */
static bool open_fde(cfi_reader *reader, const uint8_t *record, address_range *code)
{
	open_record(reader, record);
	uint8_t encoding = 0;
	if (!run_cie(reader, record + 4 - read_fixed(reader, 4), &encoding) ||
	    (encoding & ENCODING_BASES) > ENCODING_PCREL)
		return false;
	reader->initial = reader->now;

	open_record(reader, record);
	reader->at += 4;
	code->start = encoding & ENCODING_PCREL ? (uintptr_t)reader->at : 0;
	code->start += read_encoded(reader, encoding);
	code->end = code->start + read_encoded(reader, encoding);
	reader->location = code->start;
	if (reader->has_augmentation_data)
		skip_block(reader);
	return true;
}

unwind_rule call_frame_rule_from_fde(const void *fde, uintptr_t pc)
{
	cfi_reader reader = { .target = pc };
	address_range code;
	if (!open_fde(&reader, fde, &code))
		return RULE_COMPLEX;
	if (!range_holds(code, pc - 1))
		return RULE_NO_DATA;
	return run_instructions(&reader) ? reduce(&reader.now) : RULE_COMPLEX;
}

void call_frame_list(const void *section, fde_visitor *visit)
{
	cfi_reader reader = { 0 };
	/*
	 * A length of 0 ends the section. One of 2^32 - 1 starts a form that libgcc does not read
	 * either.
	 */
	for (const uint8_t *record = section, *next;; record = next) {
		open_record(&reader, record);
		next = reader.end;
		if (next == reader.at || next - reader.at == UINT32_MAX)
			return;
		address_range code;
		if (read_fixed(&reader, 4) && open_fde(&(cfi_reader){ .target = 1 }, record, &code))
			visit(code, record);
	}
}

static bool is_usual_index(const uint8_t *header)
{
	return header[0] == 1 && header[2] == ENCODING_UDATA4 &&
	       header[3] == ENCODING_DATAREL_SDATA4;
}

/* Returns the FDE of the last function that starts before pc, or NULL. */
static const void *find_fde(const uint8_t *header, uintptr_t pc)
{
	cfi_reader reader = { .at = header + 4, .target = pc };
	read_encoded(&reader, header[1]);
	size_t low = 0, high = read_fixed(&reader, 4);
	const struct {
		int32_t function, record;
	} *entries = (const void *)reader.at;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if ((uintptr_t)(header + entries[middle].function) < pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? header + entries[low - 1].record : NULL;
}

unwind_rule call_frame_rule(const void *frame_index, uintptr_t pc)
{
	if (!is_usual_index(frame_index))
		return RULE_COMPLEX;
	const void *fde = find_fde(frame_index, pc);
	return fde ? call_frame_rule_from_fde(fde, pc) : RULE_NO_DATA;
}

address_range call_frame_function(const void *frame_index, uintptr_t address)
{
	const void *fde = is_usual_index(frame_index) ? find_fde(frame_index, address + 1) : NULL;
	address_range code;
	return fde && open_fde(&(cfi_reader){ .target = 1 }, fde, &code) &&
			       range_holds(code, address)
		       ? code
		       : (address_range){ 0 };
}
