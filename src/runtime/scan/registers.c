#include "runtime/scan/registers.h"

#include "runtime/core/real_functions.h"
#include "runtime/core/this_thread.h"

#include <unwind.h>

static thread_registers begin(void)
{
	return (thread_registers){ (pid_t)SYSTEM_CALL(SYS_gettid),
				   .thread_pointer = (uintptr_t)__builtin_thread_pointer() };
}

/* Each frame replaces the last, so a walk that fails early leaves more roots and not fewer. */
static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *data)
{
	thread_registers *found = data;
	uintptr_t pc = _Unwind_GetIP(context);
	if (!pc)
		return _URC_END_OF_STACK;
	found->sp = _Unwind_GetCFA(context);
	for (int number = 0; number < DWARF_REGISTER_COUNT; number++)
		if (DWARF_KEPT_REGISTERS >> number & 1)
			found->kept[number] = _Unwind_GetGR(context, number);
	return range_holds(code_ranges.own, pc) || code_is_in_libc(pc) ? _URC_NO_REASON
								       : _URC_END_OF_STACK;
}

void registers_of_caller(thread_registers *found)
{
	BUSY();
	*found = begin();
	_Unwind_Backtrace(note_frame, found);
}

void registers_of_signal(thread_registers *found, const void *context)
{
	*found = begin();
	found->sp = signal_frame_read(context, &found->general, &found->vector) - RED_ZONE_BYTES;
	/* No vector register outlives a call to libc. */
	if (signal_frame_is_at_call(context, code_ranges.libc) ||
	    signal_frame_is_at_call(context, code_ranges.libpthread))
		found->vector = (address_range){ 0 };
}
