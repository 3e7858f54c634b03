#include "runtime/unwind/goroutine.h"

#if defined(__x86_64__)

/* Reads no further than the first byte that differs. A 0 in the pattern stands for any byte. */
static bool matches(const uint8_t *code, const uint8_t *pattern, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++)
		if (pattern[i] && code[i] != pattern[i])
			return false;
	return true;
}

/*
 * After the call, runtime.asmcgocall takes the goroutine from its frame, and works out the old
 * stack pointer from the top of that one's stack. Returns the goroutine's record, which starts with
 * the bounds of its stack; or NULL.
 */
static const address_range *find_goroutine(const fresh_frame *frame)
{
	/* mov OFFSET(%rsp),%rdi; mov 8(%rdi),%rsi; sub ...,%rsi */
	static const uint8_t way_back[] = { 0x48, 0x8b, 0x7c, 0x24, 0,   0x48,
					    0x8b, 0x77, 0x08, 0x48, 0x2b };
	/* Position-independent code first puts the offset of its thread-local word in %rcx. */
	static const uint8_t by_constant[] = { 0x48, 0xc7, 0xc1 },
			     by_table[] = { 0x48, 0x8b, 0x0d };
	const uint8_t *code = (const uint8_t *)frame->pc;
	if (matches(code, by_constant, sizeof(by_constant)) ||
	    matches(code, by_table, sizeof(by_table)))
		code += sizeof(by_constant) + sizeof(uint32_t);
	return matches(code, way_back, sizeof(way_back))
		       ? *(const address_range *const *)(frame->sp + code[4])
		       : NULL;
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

fresh_frame *goroutine_add_frames(fresh_frame *frame, const fresh_frame *limit)
{
	(void)frame, (void)limit;
	return NULL;
}

#endif
