#include "runtime/lifecycle/signal_stack.h"

#include "capture/sys/arena.h"
#include "runtime/core/footprint.h"
#include "runtime/core/process.h"
#include "runtime/track/recorder.h"

enum {
	STACK_BYTES = 8 << 20,
	SHRUNK_BYTES = 256 << 10
};

/*
 * The stack is never taken away again, since Go finds it by a raw system call, and comes to rely on
 * it.
 */
void signal_stack_add(void)
{
	stack_t now = { 0 };
	SYSTEM_CALL(SYS_sigaltstack, NULL, &now);
	if (own_signal_stack.end || !(now.ss_flags & SS_DISABLE) || recorder.is_limited ||
	    SYSTEM_CALL(SYS_gettid) != process.per_process.pid)
		return;
	stack_t added = { .ss_sp = map_unlocked_pages(STACK_BYTES), .ss_size = STACK_BYTES };
	if (!added.ss_sp)
		return;
	own_signal_stack =
		(address_range){ (uintptr_t)added.ss_sp, (uintptr_t)added.ss_sp + STACK_BYTES };
	SYSTEM_CALL(SYS_sigaltstack, &added, NULL);
}

void signal_stack_shrink(void)
{
	uintptr_t end = own_signal_stack.end, start = end - STACK_BYTES, kept = end - SHRUNK_BYTES;
	stack_t now = { 0 };
	SYSTEM_CALL(SYS_sigaltstack, NULL, &now);
	/*
	 * Only the main thread can tell the kernel. It must not take the freed part for the stack.
	 */
	if (!end || own_signal_stack.start != start || (uintptr_t)now.ss_sp != start ||
	    SYSTEM_CALL(SYS_sigaltstack, &((stack_t){ (void *)kept, 0, SHRUNK_BYTES }), NULL) != 0)
		return;
	own_signal_stack.start = kept;
	SYSTEM_CALL(SYS_munmap, start, kept - start);
}

bool signal_stack_is_ours(const stack_t *stack)
{
	return stack->ss_sp && (uintptr_t)stack->ss_sp == own_signal_stack.start;
}
