/*
 * Chooses the header with the facts about the processor. arch_x86_64.h documents each name. Any
 * other 64-bit processor gets the untested defaults below, which go through libc and libgcc.
 */
#pragma once

#ifdef __x86_64__
#include "capture/sys/arch_x86_64.h"
#else

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

#define ARCH_HAS_UNWIND_RULES 0
#define ARCH_HAS_THREAD_BLOCK 0

enum {
	USER_ADDRESS_BITS = 48,
	ADDRESS_BITS = 48,
	DWARF_FRAME_POINTER = -2,
	DWARF_STACK_POINTER = -3,
	DWARF_RETURN_ADDRESS = -4,
	RELOCATION_JUMP_SLOT = -1,
	RELOCATION_GOT = -2,
	RELOCATION_WORD = -3,
	RETURN_ADDRESS_WORDS = 1,
	FRAME_RECORD_WORDS = 2,
};

static inline size_t page_size(void)
{
	return getpagesize();
}

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
	int saved_errno = errno;
	long result = syscall(number, a, b, c, d, e, f);
	if (result == -1)
		result = -errno;
	errno = saved_errno;
	return result;
}

#endif

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
