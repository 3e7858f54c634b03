/* What stub.c shares with the file that has the stub for this processor. */
#pragma once

#include "control/inject/stub.h"
#include "format/attach.h"

/* How the frame begins that the stub finds at its stack pointer. The thread's registers follow. */
typedef struct {
	uint64_t token, thread, stub_mask, own_mask;
	struct timespec loading_time, no_time;
	/* Whether a handler makes the waiting call fail: any, or one without SA_RESTART. */
	uint32_t fails_if_handled, fails_unless_asked;
	uint64_t action[4];
} stub_head;

/* What is written after the stub's instructions. */
typedef struct {
	uint64_t functions[LIBC_FUNCTION_COUNT];
	uint64_t stack_bytes; /* Of the second thread. */
	malloc_arena arena;
	char timeout_scratch[TIMEOUT_SCRATCH_BYTES];
} stub_data;

/*
 * The second thread's stack has these at its lowest addresses: the token at 0, the thread's
 * pthread_t at 8, a word that the kernel clears when it has ended at 16, and one that the third
 * thread sets after that at 20. That thread shares all that a thread of glibc's does, and runs no
 * code of glibc's.
 */
#define STUB_CLONE_FLAGS 0x50f00

_Static_assert(offsetof(stub_data, stack_bytes) == 56 && offsetof(stub_data, arena) == 64 &&
		       offsetof(stub_head, loading_time) == 32 &&
		       offsetof(stub_head, action) == 72 && sizeof(attach_load_message) == 80 &&
		       sizeof(ATTACH_PATH) == 33,
	       "the stubs have these offsets");

/* The stub's instructions. The stub_data is written after them. */
extern const char stub_start[], stub_end[];

/* Writes a frame to the thread's stack, and points its registers at that and at the stub. */
bool stub_redirect(const target *process, tracee *thread, stub_head head);

bool stub_write_frame(pid_t tid, uintptr_t address, const stub_head *frame, size_t size_bytes);
