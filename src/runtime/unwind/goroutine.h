/* Follows a stack from C code to the Go functions that called it, which are on another stack. */
#pragma once

#include "runtime/unwind/unwind.h"

/* Call it for each return address that has no unwind data, before its rule is used. */
void goroutine_learn(uintptr_t pc);

/*
 * frame has no unwind data, and its pc is a true return address. If that is where Go calls C, this
 * adds the goroutine's frames, up to limit, and returns the end of them all. Otherwise it returns
 * NULL, as it always does on aarch64.
 */
fresh_frame *goroutine_add_frames(fresh_frame *frame, const fresh_frame *limit);
