#include "runtime/hooks/interrupted.h"

#include "runtime/core/allocator.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/this_thread.h"

#include <signal.h>
#include <unwind.h>

enum {
	FRAME_LIMIT = 32
};

typedef struct {
	unsigned frame_count;
	bool is_past_signal, is_in_allocator;
} search;

static _Unwind_Reason_Code look(struct _Unwind_Context *context, void *data)
{
	search *found = data;
	int was_interrupted;
	_Unwind_GetIPInfo(context, &was_interrupted);
	found->is_past_signal |= was_interrupted != 0;
	uintptr_t function = _Unwind_GetRegionStart(context);
	found->is_in_allocator =
		found->is_past_signal && (function == (uintptr_t)real_functions.malloc ||
					  function == (uintptr_t)real_functions.free ||
					  function == (uintptr_t)real_functions.calloc ||
					  function == (uintptr_t)real_functions.realloc);
	return found->is_in_allocator || ++found->frame_count == FRAME_LIMIT ? _URC_END_OF_STACK
									     : _URC_NO_REASON;
}

bool allocator_is_interrupted(void)
{
	/* A handler runs with its signal blocked, which spares most callers the search. */
	uint64_t blocked = 0;
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof(blocked));
	if (!blocked || !allocator_is_glibc())
		return false;

	search found = { 0 };
	BUSY();
	_Unwind_Backtrace(look, &found);
	return found.is_in_allocator;
}
