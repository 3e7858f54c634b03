/*
 * Chooses the header with the facts about the processor. arch_x86_64.h documents each name. Any
 * other 64-bit processor gets the untested defaults below, which go through libc and libgcc.
 */
#pragma once

#ifdef __x86_64__
#include "capture/sys/arch_x86_64.h"
#else

#include "format/address_range.h"

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

#define ARCH_HAS_UNWIND_RULES 0
#define ARCH_HAS_THREAD_BLOCK 0
#define SECCOMP_ARCHITECTURE 0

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

#define ARCH_CAN_SCAN 0

enum {
	RED_ZONE_BYTES,
	DWARF_KEPT_REGISTERS = 0,
	DWARF_REGISTER_COUNT = 1,
	TRACED_RESULT = 0,
	TRACED_CALL = 0,
	TRACED_PC = 0,
	TRACED_SP = 0,
	TRACED_THREAD_POINTER = 0,
	TRACED_WORDS = 1,
	VECTOR_REGISTER_SET = 0,
	VECTOR_REGISTER_BYTES = 8,
	THREAD_BLOCK_BYTES = 0,
	THREAD_BLOCK_TABLE_WORD = 0,
	THREAD_BLOCK_SELF_WORD = 0,
	THREAD_BLOCK_TID_WORD = 0,
	THREAD_BLOCK_ALIGNMENT_WORDS = 1,
};

static inline uintptr_t signal_frame_read(const void *context, address_range *general,
					  address_range *vector)
{
	(void)context, (void)general, (void)vector;
	return 0;
}

static inline uintptr_t signal_frame_call(const void *context)
{
	(void)context;
	return 0;
}

static inline void protection_keys_allow_all(void)
{
}

#endif

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
