#include "runtime/interrupted.h"

#include "runtime/next.h"
#include "runtime/thread.h"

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
		found->is_past_signal &&
		(function == (uintptr_t)next.malloc || function == (uintptr_t)next.free ||
		 function == (uintptr_t)next.calloc || function == (uintptr_t)next.realloc);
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
	bool was_busy = this_thread.busy;
	int saved_errno = errno;
	this_thread.busy = true;
	_Unwind_Backtrace(look, &found);
	this_thread.busy = was_busy;
	errno = saved_errno;
	return found.is_in_allocator;
}
