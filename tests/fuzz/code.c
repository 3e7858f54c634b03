/* The decoder of x86-64 instructions. */
#include "fuzz.h"
#include "runtime/patch/x86_decoder.h"

void fuzz_code(const char *text G_GNUC_UNUSED, size_t size_bytes G_GNUC_UNUSED)
{
#ifdef __x86_64__
	/* The sanitizer sees a read past the end of this copy. */
	g_autofree uint8_t *code = g_memdup2(text, size_bytes);
	for (size_t at = 0; at < size_bytes; at++) {
		x86_instruction found, again;
		if (!x86_decode(code + at, code + size_bytes, &found))
			continue;
		g_assert(found.start == code + at && found.start < found.end);
		g_assert(found.end <= code + size_bytes &&
			 found.end - found.start <= X86_LONGEST_BYTES);
		g_assert(found.start + found.distance_at < found.end);
		g_assert(!found.is_branch || found.distance_at);
		/* No later byte counts, and every byte of the instruction does. */
		g_assert(x86_decode(found.start, found.end, &again));
		g_assert(again.end == found.end && again.target == found.target);
		g_assert(!x86_decode(found.start, found.end - 1, &again));
	}
#endif
}
