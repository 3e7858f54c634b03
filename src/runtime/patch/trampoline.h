/* The part of patching that depends on the processor. */
#pragma once

#include "runtime/patch/patch.h"

#include <string.h>

enum {
	TRAMPOLINE_LIMIT_BYTES = 256,
#ifdef __x86_64__
	JUMP_REACH_BYTES = 1 << 30,
	/* A thread that runs the code sees a store within such an aligned block whole. */
	ATOMIC_BLOCK_BYTES = 16,
#else
	JUMP_REACH_BYTES = 1 << 26,
	ATOMIC_BLOCK_BYTES = 8,
#endif
};

typedef struct {
	uint8_t *at;
	bool has_failed; /* A target was out of reach, or an instruction could not be moved. */
} code_writer;

static inline void code_put(code_writer *out, const void *bytes, size_t size_bytes)
{
	memcpy(out->at, bytes, size_bytes);
	out->at += size_bytes;
}

static inline intptr_t bypass_offset(const patch_set *set)
{
	return (intptr_t)set->bypass - (intptr_t)__builtin_thread_pointer();
}

/*
 * Writes the trampoline of one of a set's patches, and sets its original and what its edits will
 * write. Call it for the patches in their order. Returns false if the function cannot be diverted.
 */
bool trampoline_build(const patch_set *set, patch *target, code_writer *out);

/* Where the trampoline of a patch that keeps the registers goes. Prepare before building one. */
INTERNAL void patch_enter_keeping_registers(void);
void patch_prepare_keeping_registers(void);
