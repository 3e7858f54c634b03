/*
 * An allocator calls its own functions, as when realloc calls malloc. Once their entries are
 * patched, such an inner call would reach a hook too, and its block would be counted twice.
 */
#pragma once

#include "runtime/patch/patch.h"

/*
 * It is PATCH_BYPASSED while the thread is in a call that a hook has passed on. Afterwards it is
 * the complement of that call's result, which a scan for leaks does not take for a pointer.
 */
extern INTERNAL __thread uintptr_t inner_calls __attribute__((tls_model("initial-exec")));

/* Evaluates a call of the allocator, whose inner calls pass the hooks by. */
#define WITHOUT_INNER_HOOKS(call)                                                                  \
	__extension__({                                                                            \
		inner_calls = PATCH_BYPASSED;                                                      \
		void *outer_result = (call);                                                       \
		inner_calls = ~(uintptr_t)outer_result;                                            \
		outer_result;                                                                      \
	})
