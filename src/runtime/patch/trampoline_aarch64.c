/*
 * Any instruction has room for a jump. The first is replaced, unless it is a landing pad for BTI.
 */
#include "runtime/patch/flow.h"
#include "runtime/patch/trampoline.h"

#ifdef __aarch64__

#define BRANCH 0x14000000U
#define BRANCH_AND_LINK 0x94000000U
#define LOAD_LITERAL 0x58000000U
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU
#define SIGN_TO_AUTHENTICATE 0x80U /* Makes those two into autiasp and autibsp. */
#define BREAKPOINT 0xd4200000U

enum {
	STEP_BYTES = 4,
	LINK_REGISTER = 30,
};

static uint32_t read_step(const uint8_t *at)
{
	uint32_t step;
	memcpy(&step, at, sizeof(step));
	return step;
}

static bool is_bti(uint32_t step)
{
	return (step & 0xffffff3f) == 0xd503241f;
}

static int64_t signed_field(uint32_t step, int lowest_bit, int width)
{
	return (int32_t)(step << (32 - lowest_bit - width)) >> (32 - width);
}

/* Returns how many bits, from bit 5 on, give the distance of a conditional branch; or 0. */
static int condition_width(uint32_t step)
{
	if ((step & 0xff000000) == 0x54000000 || (step & 0x7e000000) == 0x34000000)
		return 19;                                 /* b.cond, cbz and cbnz */
	return (step & 0x7e000000) == 0x36000000 ? 14 : 0; /* tbz and tbnz */
}

/* Returns where a direct branch or call leads, or NULL for another instruction. */
static const uint8_t *branch_target(const uint8_t *at)
{
	uint32_t step = read_step(at);
	if ((step & 0x7c000000) == BRANCH)
		return at + signed_field(step, 0, 26) * STEP_BYTES;
	int width = condition_width(step);
	return width ? at + signed_field(step, 5, width) * STEP_BYTES : NULL;
}

static bool is_call(uint32_t step)
{
	return (step & 0xfc000000) == BRANCH_AND_LINK;
}

bool flow_read_step(const uint8_t *at, flow_step *step)
{
	uint32_t found = read_step(at);
	bool is_indirect = (found & 0xfe000000) == 0xd6000000;
	bool calls_pointer = (found & 0xfee00000) == 0xd6200000;
	*step = (flow_step){
		.end = at + STEP_BYTES,
		.target = branch_target(at),
		.is_call = is_call(found),
		.stops = (is_indirect && !calls_pointer) || (found & 0xfc000000) == BRANCH ||
			 (found & 0xffe00000) == BREAKPOINT,
		.calls_out = calls_pointer || found == 0xd61f0220, /* br x17 */
	};
	return true;
}

static void put(code_writer *out, uint32_t step)
{
	code_put(out, &step, sizeof(step));
}

static uint32_t branch(code_writer *out, const uint8_t *from, const uint8_t *to)
{
	uint32_t step = BRANCH | ((to - from) / STEP_BYTES & 0x3ffffff);
	out->has_failed |= signed_field(step, 0, 26) * STEP_BYTES != to - from;
	return step;
}

static void put_branch(code_writer *out, const uint8_t *to)
{
	put(out, branch(out, out->at, to));
}

static void put_constant(code_writer *out, uint32_t into, uint64_t value)
{
	put(out, LOAD_LITERAL | 2 << 5 | into);
	put(out, BRANCH | 3);
	code_put(out, &value, sizeof(value));
}

static void put_moved(code_writer *out, const uint8_t *at)
{
	uint32_t step = read_step(at);
	int width = condition_width(step);
	if (branch_target(at)) {
		if (width) {
			put(out, (step & ~(((1U << width) - 1) << 5)) | 2 << 5);
			put_branch(out, at + STEP_BYTES);
		} else if (is_call(step)) {
			put_constant(out, LINK_REGISTER, (uintptr_t)at + STEP_BYTES);
		}
		put_branch(out, branch_target(at));
	} else if ((step & 0x1f000000) == 0x10000000) { /* adr and adrp */
		int64_t distance = signed_field(step, 5, 19) * 4 + (step >> 29 & 3);
		put_constant(out, step & 31,
			     step >> 31 ? ((uintptr_t)at & ~(uintptr_t)0xfff) + distance * 0x1000
					: (uintptr_t)at + distance);
	} else {
		/* A load of a literal, an indirect call and a breakpoint cannot be moved. */
		out->has_failed |= (step & 0x3b000000) == 0x18000000 ||
				   (step & 0xfee00000) == 0xd6200000 ||
				   (step & 0xffe00000) == BREAKPOINT;
		put(out, step);
	}
}

/* Goes to the replacement, unless the thread bypasses it: then to the code that follows. */
static void put_gate(code_writer *out, const patch_set *set, const patch *target)
{
	intptr_t offset = bypass_offset(set);
	const void *constants[] = {
		target->keeps_registers ? (void *)patch_enter_keeping_registers
					: target->replacement,
		target->keeps_registers ? target : target->context,
	};
	put(out, 0xd53bd050);                        /* mrs x16, tpidr_el0 */
	put(out, LOAD_LITERAL | 7 << 5 | 17);        /* ldr x17, offset */
	put(out, 0xf8716a10);                        /* ldr x16, [x16, x17] */
	put(out, 0xd1000210 | PATCH_BYPASSED << 10); /* sub x16, x16, PATCH_BYPASSED */
	put(out, 0xb4000010 | 10 << 5);              /* cbz x16, past the constants */
	put(out, LOAD_LITERAL | 5 << 5 | 16);        /* ldr x16, constants[0] */
	/* ldr x5 or x17, constants[1] */
	put(out, LOAD_LITERAL | 6 << 5 | (target->context && !target->keeps_registers ? 5 : 17));
	put(out, 0xd61f0200); /* br x16 */
	code_put(out, &offset, sizeof(offset));
	code_put(out, constants, sizeof(constants));
}

bool trampoline_build(const patch_set *set, patch *target, code_writer *out)
{
	uint32_t first = read_step(target->entry);
	bool signs = first == PACIASP || first == PACIBSP;
	uint8_t *site = target->entry + (signs || is_bti(first) ? STEP_BYTES : 0);
	const uint8_t *end = target->entry + target->size_bytes;
	if (site >= end)
		return false;
	/* Only a call may reach the patch. */
	for (const uint8_t *at = site; at < end; at += STEP_BYTES) {
		const uint8_t *to = is_call(read_step(at)) ? NULL : branch_target(at);
		if (to && (to < target->entry || to >= end))
			to = flow_lowest_return(to, target->entry, end);
		if (to && to <= site)
			return false;
	}

	uint32_t jump = branch(out, site, out->at);
	target->jump = (code_edit){ .place = site, .size_bytes = sizeof(jump) };
	memcpy(target->jump.after, &jump, sizeof(jump));

	if (signs)
		put(out, first | SIGN_TO_AUTHENTICATE);
	put_gate(out, set, target);
	target->original = out->at;
	if (signs)
		put(out, first);
	put_moved(out, site);
	put_branch(out, site + STEP_BYTES);
	return true;
}

#endif
