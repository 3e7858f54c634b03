#include "runtime/unwind/goroutine.h"

#if defined(__x86_64__)

enum {
	/* A Go runtime has one such place, and each library that is written in Go has a runtime. */
	CALL_LIMIT = 8,
	OFFSET_SHIFT = 56,
};

/* Each is a return address, with the offset of the goroutine in that frame as its top byte. */
static _Atomic uint64_t calls[CALL_LIMIT];

/* A 0 in the pattern stands for any byte. */
static bool matches(const uint8_t *code, const uint8_t *pattern, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++)
		if (pattern[i] && code[i] != pattern[i])
			return false;
	return true;
}

/*
 * After the call, runtime.asmcgocall takes the goroutine from its frame, and works out the old
 * stack pointer from the top of that one's stack.
 */
void goroutine_learn(uintptr_t pc)
{
	/* mov OFFSET(%rsp),%rdi; mov 8(%rdi),%rsi; sub ...,%rsi */
	static const uint8_t way_back[] = { 0x48, 0x8b, 0x7c, 0x24, 0,   0x48,
					    0x8b, 0x77, 0x08, 0x48, 0x2b };
	/* Position-independent code first puts the offset of its thread-local word in %rcx. */
	static const uint8_t by_constant[] = { 0x48, 0xc7, 0xc1 },
			     by_table[] = { 0x48, 0x8b, 0x0d };
	const size_t load_bytes = sizeof(by_constant) + sizeof(uint32_t);
	const uint8_t *code = (const uint8_t *)pc;
	/* A hand-made stack may have any word in the place of its last return address. */
	if (!system_can_read(code) || !system_can_read(code + load_bytes + sizeof(way_back)))
		return;
	if (matches(code, by_constant, sizeof(by_constant)) ||
	    matches(code, by_table, sizeof(by_table)))
		code += load_bytes;
	if (!matches(code, way_back, sizeof(way_back)))
		return;
	uint64_t call = pc | (uint64_t)code[4] << OFFSET_SHIFT;
	for (size_t i = 0; i < CALL_LIMIT; i++) {
		uint64_t known = 0;
		if (atomic_compare_exchange_strong(&calls[i], &known, call) || known == call)
			return;
	}
}

/* Returns the goroutine's record, which starts with the bounds of its stack; or NULL. */
static const address_range *find_goroutine(const fresh_frame *frame)
{
	for (size_t i = 0; i < CALL_LIMIT && LOAD(calls[i]); i++) {
		uint64_t offset = LOAD(calls[i]) >> OFFSET_SHIFT;
		if (LOAD(calls[i]) == (frame->pc | offset << OFFSET_SHIFT))
			return *(const address_range *const *)(frame->sp + offset);
	}
	return NULL;
}

fresh_frame *goroutine_add_frames(fresh_frame *frame, const fresh_frame *limit)
{
	const address_range *found = find_goroutine(frame);
	if (!found)
		return NULL;
	/*
	 * If a call back into Go has moved the stack, fp is in the old one, and there are no
	 * frames.
	 */
	address_range rest = *found;
	uintptr_t fp = frame->fp;
	for (frame++; frame < limit && fp % 8 == 0 && fp >= rest.start && fp < rest.end - 8;
	     frame++) {
		const uintptr_t *record = (const uintptr_t *)fp;
		if (!range_holds((address_range){ 1 << 16, UINT64_C(1) << ADDRESS_BITS },
				 record[1]))
			break;
		*frame = (fresh_frame){ .pc = record[1], .rule = unwind_rule_for(record[1]) };
		rest.start = fp + 16;
		fp = record[0];
	}
	return frame;
}

#else

void goroutine_learn(uintptr_t pc)
{
	(void)pc;
}

fresh_frame *goroutine_add_frames(fresh_frame *frame, const fresh_frame *limit)
{
	(void)frame, (void)limit;
	return NULL;
}

#endif
