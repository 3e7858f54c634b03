/*
 * glibc's record of a thread, struct pthread of its nptl/descr.h. It lies near the top of the
 * thread's stack. The offsets that are used here are the same from 2.28 to 2.43.
 */
#pragma once

#include "capture/sys/system.h"

typedef struct {
	address_range extent; /* With the guard. It is empty if the record does not say. */
	uint64_t guard_bytes; /* 0 for a stack that the program supplied. */
} thread_stack;

enum {
	/* The head of the list of robust mutexes follows the tid, and has a constant in it. */
	THREAD_BLOCK_SIGN_WORD = THREAD_BLOCK_TID_WORD + 3,
	THREAD_BLOCK_SIGN = -32,
};

/* Reads the stack from a record's first THREAD_BLOCK_WORDS. address is where its process has it. */
static inline thread_stack thread_block_stack(const uintptr_t *words, uintptr_t address)
{
	/* Each version has its start and its size at another offset. */
	for (size_t i = THREAD_BLOCK_SIGN_WORD; i + 2 < THREAD_BLOCK_WORDS; i++) {
		address_range extent = { words[i], words[i] + words[i + 1] };
		if (extent.start && extent.start % page_size() == 0 &&
		    range_holds(extent, address) &&
		    extent.end - address <= THREAD_BLOCK_REACH_BYTES + page_size())
			return (thread_stack){ extent, words[i + 2] };
	}
	return (thread_stack){ 0 };
}
