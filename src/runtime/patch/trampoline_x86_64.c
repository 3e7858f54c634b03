/*
 * A jump takes five bytes, and a function's first instruction is often shorter. So the jump may
 * replace a later instruction of the prologue, if all before it can be undone. Failing that, a jump
 * of two bytes leads to a relay in the padding nearby. Failing that too, the jump covers the first
 * few instructions if no thread can be running them. Otherwise it borrows the bytes after its
 * instruction, unchanged, as the top of its distance, and a landing is mapped where that leads.
 */
#include "runtime/patch/flow.h"
#include "runtime/patch/trampoline.h"
#include "runtime/patch/x86_decoder.h"

#include <sys/mman.h>

#ifdef __x86_64__

enum {
	SHORT_JUMP_BYTES = 2,
	JUMP_BYTES = 5,
	PROLOGUE_LIMIT = 20,
	PROLOGUE_LIMIT_BYTES = 64,
	FUNCTION_ALIGNMENT = 16,
	LANDING_BYTES = 14,
	LANDING_TRIES = 16,

	PUSH = 0x50,
	POP = 0x58,
	SHORT_JUMP_IF = 0x70,
	JUMP_IF = X86_ESCAPED + 0x80,
	IF_EQUAL = 4,
	ARITHMETIC_LONG = 0x81,
	ARITHMETIC_SHORT = 0x83,
	COMPARE = 7, /* The operation of those two that is cmp. */
	RETURN = 0xc3,
	BREAKPOINT = 0xcc,
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
	INDIRECT = 0xff,
	TRAP = X86_ESCAPED + 0x0b,
	END_BRANCH = X86_ESCAPED + 0x1e,
	LONG_NOP = X86_ESCAPED + 0x1f,

	MODRM_SUBTRACT_FROM_RSP = 0xec,
	MODRM_ADD_TO_RSP = 0xc4,
	SIB_RSP_ALONE = 0x24,
	RSP = 4,
	RAX = 0,
	RDX = 2,
};

/* The first instructions of a function. All but the last can be undone. */
typedef struct {
	x86_instruction steps[PROLOGUE_LIMIT];
	size_t count;
	const uint8_t *limit; /* No branch leads to an instruction before this. */
} prologue;

static int operation_of(const x86_instruction *step)
{
	return step->modrm >> 3 & 7;
}

static bool is_push(const x86_instruction *step)
{
	return (step->opcode & ~7) == PUSH && !step->is_16_bit;
}

static bool is_arithmetic(const x86_instruction *step)
{
	return step->opcode == ARITHMETIC_LONG || step->opcode == ARITHMETIC_SHORT;
}

static bool grows_stack(const x86_instruction *step)
{
	return is_arithmetic(step) && step->rex == 0x48 && step->modrm == MODRM_SUBTRACT_FROM_RSP;
}

/* Whether a one-byte opcode's operand is at a distance from rsp. No argument is on the stack. */
static bool is_in_frame(const x86_instruction *step)
{
	const uint8_t *opcode = step->start + (step->rex != 0);
	return *opcode == step->opcode && !(step->rex & 3) && step->modrm >> 6 != 3 &&
	       (step->modrm & 7) == RSP && opcode[2] == SIB_RSP_ALONE;
}

/* Returns a bit for each register that holds nothing at a function's entry. */
static unsigned scratch_registers(int argument_count)
{
	static const uint8_t argument_registers[] = { 7, 6, RDX, 1, 8, 9 };
	unsigned scratch = 1 << RAX | 1 << 10 | 1 << 11;
	for (size_t i = argument_count; i < COUNT_OF(argument_registers); i++)
		scratch |= 1U << argument_registers[i];
	return scratch;
}

/* spare has a bit for each register that may be overwritten: it is scratch, or has been pushed. */
static bool can_undo(const x86_instruction *step, unsigned *spare)
{
	int high = (step->rex & 1) << 3, low = step->modrm & 7;
	unsigned in_opcode = 1U << (high | (step->opcode & 7));
	bool is_operand_spare = step->modrm >> 6 == 3 && *spare >> (high | low) & 1;
	bool is_register_spare = *spare >> ((step->rex & 4) << 1 | operation_of(step)) & 1;
	switch (step->opcode) {
	case PUSH ... PUSH + 7:
		*spare |= in_opcode;
		return is_push(step) && in_opcode != 1 << RSP;
	case END_BRANCH:
		return step->modrm == 0xfa;
	case 0x38 ... 0x3d: /* cmp */
	case 0x84 ... 0x85: /* test */
	case LONG_NOP:
		return true;
	case 0x90:
		return !step->rex;
	case 0xf6: /* Operation 0 is test. */
		return operation_of(step) == 0;
	case X86_ESCAPED + 0xba: /* Operation 4 is bt. */
		return operation_of(step) == 4;
	case 0x80:
		return operation_of(step) == COMPARE;
	case ARITHMETIC_LONG:
	case ARITHMETIC_SHORT:
		return operation_of(step) == COMPARE || grows_stack(step) || is_operand_spare;
	case 0x01: /* add, or, and, sub, xor and shifts, into the ModRM operand */
	case 0x09:
	case 0x21:
	case 0x29:
	case 0x31:
	case 0xc1:
	case 0xd1:
	case 0xd3:
		return is_operand_spare;
	case 0x89: /* mov of a register or a constant, into the ModRM operand */
	case 0xc7:
		return is_operand_spare || is_in_frame(step);
	case 0x03: /* add, and, sub, xor, movslq, mov, lea, cmov, imul and movzx, into a register */
	case 0x23:
	case 0x2b:
	case 0x33:
	case 0x63:
	case X86_ESCAPED + 0x40 ... X86_ESCAPED + 0x4f:
	case 0x8b:
	case 0x8d:
	case X86_ESCAPED + 0xaf:
	case X86_ESCAPED + 0xb6 ... X86_ESCAPED + 0xb7:
		return is_register_spare;
	case 0xb8 ... 0xbf: /* mov of a constant */
		return *spare & in_opcode;
	case 0xf7: /* Operation 0 is test, 2 is not, 3 is neg, and 4 is mul, into rax and rdx. */
		return operation_of(step) == 0 ||
		       (operation_of(step) / 2 == 1 && is_operand_spare) ||
		       (operation_of(step) == 4 && *spare >> RDX & 1);
	case X86_ESCAPED + 0x90 ... X86_ESCAPED + 0x9f: /* setcc, unless into ah, ch, dh or bh */
		return is_operand_spare && (step->rex || low < 4);
	default:
		return false;
	}
}

bool flow_read_step(const uint8_t *at, flow_step *step)
{
	x86_instruction found;
	if (!x86_decode(at, at + X86_LONGEST_BYTES, &found))
		return false;
	int indirect = found.opcode == INDIRECT ? operation_of(&found) : 0;
	bool calls_pointer = indirect == 2, jumps_to_pointer = indirect == 4;
	*step = (flow_step){
		.end = found.end,
		.target = found.is_branch ? found.target : NULL,
		.is_call = found.opcode == CALL,
		.stops = jumps_to_pointer || found.opcode == JUMP || found.opcode == SHORT_JUMP ||
			 found.opcode == RETURN || found.opcode == TRAP,
		.calls_out = calls_pointer || (jumps_to_pointer && found.target),
	};
	return true;
}

/* The prologue ends where the function first jumps back to, as only a call may reach the patch. */
static bool read_prologue(const patch *target, prologue *found)
{
	const uint8_t *end = target->entry + target->size_bytes;
	const uint8_t *limit = target->entry + smaller(target->size_bytes, PROLOGUE_LIMIT_BYTES);
	x86_instruction step;
	for (const uint8_t *at = target->entry; at < end; at = step.end) {
		if (!x86_decode(at, end, &step))
			return false;
		if (step.is_branch && step.opcode != CALL && step.target >= target->entry &&
		    step.target < limit)
			limit = step.target;
		else if (step.is_branch && step.opcode != CALL &&
			 (step.target < target->entry || step.target >= end))
			limit = flow_lowest_return(step.target, target->entry, limit);
	}
	unsigned spare = scratch_registers(target->argument_count);
	found->count = 0;
	found->limit = limit;
	for (const uint8_t *at = target->entry;
	     at < limit && found->count < PROLOGUE_LIMIT && x86_decode(at, end, &step);
	     at = step.end) {
		/* An indirect call would return into the trampoline, which has no unwind data. */
		if (step.opcode == INDIRECT && operation_of(&step) / 2 == 1)
			break;
		found->steps[found->count++] = step;
		if (!can_undo(&step, &spare))
			break;
	}
	return found->count > 0;
}

static bool has_room(const x86_instruction *step, size_t jump_bytes)
{
	return step->opcode != END_BRANCH && step->start + jump_bytes <= step->end &&
	       (uintptr_t)step->start % ATOMIC_BLOCK_BYTES + jump_bytes <= ATOMIC_BLOCK_BYTES;
}

static bool suits_relay(const patch_set *set, const patch *target, const uint8_t *site,
			const uint8_t *place)
{
	for (const patch *earlier = set->patches; earlier < target; earlier++)
		if (earlier->relay.place && earlier->relay.place < place + JUMP_BYTES &&
		    place < earlier->relay.place + JUMP_BYTES)
			return false;
	ptrdiff_t distance = place - (site + SHORT_JUMP_BYTES);
	return distance == (int8_t)distance;
}

/* Returns the end of the padding at an address, which is that address if there is none. */
static const uint8_t *skip_padding(const uint8_t *at)
{
	const uint8_t *limit = at + -(uintptr_t)at % FUNCTION_ALIGNMENT;
	x86_instruction step;
	while (at < limit) {
		if (*at == BREAKPOINT && limit[-1] == BREAKPOINT)
			at++;
		else if (x86_decode(at, limit, &step) &&
			 (step.opcode == LONG_NOP || (step.opcode == 0x90 && !step.rex)))
			at = step.end;
		else
			break;
	}
	return at;
}

/*
 * Code cannot be decoded backwards, so padding before an entry must begin with bytes that no other
 * instruction ends with: a long nop, or more breakpoints than a distance has bytes.
 */
static const uint8_t *padding_before(const uint8_t *entry)
{
	for (size_t back = JUMP_BYTES; back < FUNCTION_ALIGNMENT; back++) {
		const uint8_t *at = entry - back;
		if (skip_padding(at) != entry)
			continue;
		if (memcmp(at, "\x0f\x1f\x44\0", JUMP_BYTES) == 0 ||
		    memcmp(at, "\x0f\x1f\x80\0", JUMP_BYTES) == 0 ||
		    memcmp(at, "\x0f\x1f\x84\0", JUMP_BYTES) == 0)
			return at;
		if (memcmp(at, "\xcc\xcc\xcc\xcc\xcc\xcc", JUMP_BYTES + 1) == 0)
			return at + 1;
	}
	return NULL;
}

/* Padding that follows a return or a jump is never run. The search goes on into later functions. */
static const uint8_t *find_relay(const patch_set *set, const patch *target, const uint8_t *site)
{
	const uint8_t *place = padding_before(target->entry);
	if (place && suits_relay(set, target, site, place))
		return place;
	const uint8_t *limit =
		(const uint8_t *)page_ceiling((uintptr_t)target->entry + target->size_bytes);
	x86_instruction step;
	for (const uint8_t *at = site; at < site + INT8_MAX && x86_decode(at, limit, &step);) {
		at = step.end;
		if (step.opcode != RETURN && step.opcode != JUMP && step.opcode != SHORT_JUMP)
			continue;
		at = skip_padding(step.end);
		for (place = step.end; (uintptr_t)at % 8 == 0 && place + JUMP_BYTES <= at; place++)
			if (suits_relay(set, target, site, place))
				return place;
	}
	return NULL;
}

/*
 * Returns the instruction to replace. The first one is the last choice: when a uprobe there is
 * removed, the kernel writes the file's byte back, which would spoil the jump.
 */
static const x86_instruction *choose_site(const patch_set *set, patch *target, const prologue *code)
{
	for (size_t i = 1; i <= code->count; i++)
		if (has_room(&code->steps[i % code->count], JUMP_BYTES))
			return &code->steps[i % code->count];
	for (size_t i = 1; i <= code->count; i++) {
		const x86_instruction *step = &code->steps[i % code->count];
		if (has_room(step, SHORT_JUMP_BYTES) &&
		    (target->relay.place = (uint8_t *)find_relay(set, target, step->start)))
			return step;
	}
	return NULL;
}

/*
 * Makes the steps the instructions that a jump at the entry covers, and returns the first of those.
 */
static const x86_instruction *cover_entry(const patch *target, prologue *code)
{
	const uint8_t *end = target->entry + target->size_bytes;
	const x86_instruction *site = code->steps;
	flow_step last = { .end = target->entry };
	for (code->count = 0; code->count == 0 || last.end < site->start + JUMP_BYTES;
	     code->count++) {
		x86_instruction *step = &code->steps[code->count];
		if (last.is_call || last.stops || last.end >= code->limit ||
		    !x86_decode(last.end, end, step) || !flow_read_step(last.end, &last) ||
		    (last.calls_out && !last.stops))
			return NULL;
		if (step == code->steps && step->opcode == END_BRANCH) {
			site = &code->steps[1];
			code->steps[1].start = step->end;
		}
	}
	return site;
}

static void put_byte(code_writer *out, uint8_t byte)
{
	*out->at++ = byte;
}

static void put_far_jump(code_writer *out, const void *to)
{
	code_put(out, "\xff\x25\0\0\0\0", 6); /* Jumps to the address that follows. */
	code_put(out, &to, sizeof(to));
}

/* Maps a jump to a trampoline, at most slack_bytes above lowest. Returns its address, or 0. */
static uintptr_t make_landing(patch *target, uintptr_t lowest, size_t slack_bytes,
			      const uint8_t *trampoline)
{
	uintptr_t place = lowest;
	for (int i = 0; i < LANDING_TRIES && place - lowest <= slack_bytes; i++) {
		uintptr_t start = page_floor(place), end = page_ceiling(place + LANDING_BYTES);
		long mapped = SYSTEM_CALL(SYS_mmap, start, end - start, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if ((uintptr_t)mapped == start) {
			put_far_jump(&(code_writer){ .at = (uint8_t *)place }, trampoline);
			if (!SYSTEM_CALL(SYS_mprotect, start, end - start, PROT_READ | PROT_EXEC)) {
				target->landing = (address_range){ start, end };
				return place;
			}
		}
		if (!system_failed(mapped))
			SYSTEM_CALL(SYS_munmap, mapped, end - start);
		place = start + page_size();
	}
	return 0;
}

/* Padding and the next function may get patches of their own, so they cannot be borrowed. */
static bool has_code_for_jump(const patch *target, const uint8_t *site)
{
	flow_step last = { .end = site };
	while (last.end < site + JUMP_BYTES)
		if (last.stops || last.end >= target->entry + target->size_bytes ||
		    !flow_read_step(last.end, &last))
			return false;
	return true;
}

/*
 * Sets a jump that borrows bytes, and returns its site. Above the code, a heap may need the room.
 */
static const x86_instruction *borrow_bytes(patch *target, const prologue *code,
					   const uint8_t *trampoline)
{
	for (size_t i = 1; i <= code->count; i++) {
		const x86_instruction *step = &code->steps[i % code->count];
		size_t own_bytes = JUMP_BYTES - 1;
		while (own_bytes && !has_room(step, own_bytes))
			own_bytes--;
		if (!own_bytes || !has_code_for_jump(target, step->start))
			continue;
		int32_t distance, own_bits = (1 << 8 * (own_bytes - 1)) - 1;
		memcpy(&distance, step->start + 1, sizeof(distance));
		uintptr_t from = (uintptr_t)step->start + JUMP_BYTES;
		uintptr_t lowest = from + (distance & ~own_bits);
		uintptr_t landing =
			lowest < from ? make_landing(target, lowest, own_bits, trampoline) : 0;
		if (!landing)
			continue;
		distance = (int32_t)(landing - from);
		target->jump = (code_edit){ .size_bytes = own_bytes, .after = { JUMP } };
		memcpy(target->jump.after + 1, &distance, sizeof(distance));
		return step;
	}
	return NULL;
}

static void store_distance(code_writer *out, uint8_t *field, const uint8_t *from, const uint8_t *to)
{
	int32_t distance = (int32_t)(to - from);
	out->has_failed |= distance != to - from;
	memcpy(field, &distance, sizeof(distance));
}

static void put_branch(code_writer *out, int opcode, const uint8_t *to)
{
	if (opcode & X86_ESCAPED)
		put_byte(out, 0x0f);
	put_byte(out, opcode);
	out->at += sizeof(int32_t);
	store_distance(out, out->at - sizeof(int32_t), out->at, to);
}

static void put_moved(code_writer *out, const x86_instruction *step)
{
	if (step->opcode == CALL) {
		/* This pushes the return address that follows the jump. */
		code_put(out, "\xff\x35\x05\0\0\0", 6);
		put_branch(out, JUMP, step->target);
		code_put(out, &step->end, sizeof(step->end));
	} else if (step->is_branch) {
		bool is_plain = step->opcode == JUMP || step->opcode == SHORT_JUMP;
		put_branch(out, is_plain ? JUMP : JUMP_IF | (step->opcode & 0xf), step->target);
	} else {
		uint8_t *copy = out->at;
		code_put(out, step->start, step->end - step->start);
		if (step->target)
			store_distance(out, copy + step->distance_at, out->at, step->target);
	}
}

static void put_undoing(code_writer *out, const x86_instruction *step)
{
	if (!is_push(step) && !grows_stack(step))
		return;
	code_put(out, step->start, step->end - step->start);
	if (is_push(step))
		out->at[-1] += POP - PUSH;
	else
		out->at[step->opcode == ARITHMETIC_SHORT ? -2 : -5] = MODRM_ADD_TO_RSP;
}

/* Goes to the replacement, unless the thread bypasses it: then to the code that follows. */
static void put_gate(code_writer *out, const patch_set *set, const patch *target)
{
	const uint8_t *replacement = target->keeps_registers ? (void *)patch_enter_keeping_registers
							     : target->replacement;
	int32_t offset = (int32_t)bypass_offset(set);
	code_put(out, "\x64\x48\x83\x3c\x25", 5); /* cmpq $PATCH_BYPASSED, %fs:offset */
	code_put(out, &offset, sizeof(offset));
	put_byte(out, PATCH_BYPASSED);
	ptrdiff_t distance = replacement - out->at;
	bool is_near = distance > -JUMP_REACH_BYTES && distance < JUMP_REACH_BYTES;
	if (is_near && !target->context) {
		put_branch(out, JUMP_IF | (IF_EQUAL ^ 1), replacement);
		return;
	}
	put_byte(out, SHORT_JUMP_IF | IF_EQUAL);
	uint8_t *skipped = out->at++;
	if (target->keeps_registers) {
		code_put(out, "\xff\x35\x0e\0\0\0",
			 6); /* Pushes what follows the jump's address. */
	} else if (target->context) {
		code_put(out, "\x49\xb9", 2); /* movabs to r9 */
		code_put(out, &target->context, sizeof(target->context));
	}
	put_far_jump(out, replacement);
	if (target->keeps_registers)
		code_put(out, &(uintptr_t){ (uintptr_t)target }, sizeof(uintptr_t));
	*skipped = out->at - (skipped + 1);
}

/* Sets the jump, and any relay, to lead to the trampoline that is about to be written. */
static void aim_jump(patch *target, code_writer *out)
{
	code_edit *far = target->relay.place ? &target->relay : &target->jump;
	far->size_bytes = JUMP_BYTES;
	far->after[0] = JUMP;
	store_distance(out, far->after + 1, far->place + JUMP_BYTES, out->at);
	if (target->relay.place) {
		target->jump.size_bytes = SHORT_JUMP_BYTES;
		target->jump.after[0] = SHORT_JUMP;
		target->jump.after[1] = far->place - (target->jump.place + SHORT_JUMP_BYTES);
	}
}

bool trampoline_build(const patch_set *set, patch *target, code_writer *out)
{
	prologue code = { 0 };
	if (!read_prologue(target, &code))
		return false;
	const x86_instruction *site = choose_site(set, target, &code), *last = site;
	if (!site && !set->is_unused)
		site = last = borrow_bytes(target, &code, out->at);
	else if (!site && (site = cover_entry(target, &code)))
		last = &code.steps[code.count - 1];
	if (!site)
		return false;
	target->jump.place = (uint8_t *)site->start;
	if (!target->landing.end)
		aim_jump(target, out);

	for (const x86_instruction *step = site; step > code.steps; step--)
		put_undoing(out, step - 1);
	put_gate(out, set, target);
	target->original = out->at;
	for (const x86_instruction *step = code.steps; step <= last; step++)
		put_moved(out, step);
	put_branch(out, JUMP, last->end);
	return true;
}

#endif
