/* What stub.c shares with the file that has the stub for this processor. */
#pragma once

#include "control/inject/stub.h"
#include "format/attach.h"

/* How the frame begins that the stub finds at its stack pointer. The thread's registers follow. */
typedef struct {
	uint64_t token, thread, stub_mask, own_mask;
	struct timespec deadline, no_time;
	/* Whether a handler makes the waiting call fail: any, or one without SA_RESTART. */
	uint32_t fails_if_handled, fails_unless_asked;
	uint64_t action[4];
} stub_head;

_Static_assert(offsetof(stub_head, deadline) == 32 && offsetof(stub_head, action) == 72 &&
		       sizeof(attach_load_message) == 80 && sizeof(ATTACH_PATH) == 33,
	       "the stubs have these offsets");

/* The stub's instructions. The table of libc_function is written after them. */
extern const char stub_start[], stub_end[];

/* Writes a frame to the thread's stack, and points its registers at that and at the stub. */
bool stub_redirect(const target *process, const tracee *thread, stub_head head);

bool stub_write_frame(pid_t tid, uintptr_t address, const stub_head *frame, size_t size_bytes);
