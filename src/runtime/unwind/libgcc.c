/* Unwinds through libgcc: for frames that our rules cannot express, and to check the rules. */
#include "capture/write/dump_text.h"
#include "runtime/core/real_functions.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/stack_tree.h"
#include "runtime/unwind/unwind.h"

#include <unwind.h>

typedef struct {
	fresh_frame *frames;
	size_t count;
	uintptr_t first_pc;
} trace;

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *data)
{
	trace *found = data;
	int was_interrupted;
	uintptr_t pc = _Unwind_GetIPInfo(context, &was_interrupted);
	if (!pc || pc >> ADDRESS_BITS)
		return _URC_END_OF_STACK;
	/* Readers look up the address before, as for any return address. */
	pc += was_interrupted != 0;
	if (!found->count && pc != found->first_pc)
		return _URC_NO_REASON;
	found->frames[found->count++] =
		(fresh_frame){ .pc = pc,
			       .rule = range_holds(code_ranges.own, pc) ? RULE_OWN : RULE_ALIASED };
	return found->count > STACK_DEPTH_LIMIT ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static size_t trace_stack(thread_unwinder *unwinder, const call_site *caller)
{
	trace found = { unwinder->fresh, 0, caller->pc };
	int saved_errno = errno;
	/* libgcc allocates while it holds the lock that it would need for us. */
	if (!range_holds(code_ranges.libgcc, caller->pc))
		_Unwind_Backtrace(collect, &found);
	errno = saved_errno;
	if (!found.count)
		unwinder->fresh[found.count++] =
			(fresh_frame){ .pc = caller->pc, .rule = RULE_ALIASED };
	return found.count;
}

uint32_t unwind_by_libgcc(thread_unwinder *unwinder, const call_site *caller)
{
	return unwind_intern_fresh(unwinder, trace_stack(unwinder, caller));
}

static bool agrees(thread_unwinder *unwinder, size_t count, uint32_t node)
{
	for (size_t i = 0; i < smaller(count, STACK_DEPTH_LIMIT); i++) {
		const fresh_frame *frame = &unwinder->fresh[i];
		uint64_t address = node_at(node)->address;
		if (address == MADE_UP_FRAME(MADE_UP_CUT) && i >= unwind_cut_depth())
			return true;
		if (frame->rule & RULE_OWN)
			continue;
		if (address != frame->pc && address != frame->pc + modules_locate(frame->pc).alias)
			return false;
		node = node_at(node)->parent;
	}
	if (count > STACK_DEPTH_LIMIT)
		return node_at(node)->address == MADE_UP_FRAME(MADE_UP_CUT);
	/* libgcc stops at code with no unwind data, where we may go on by the frame pointer. */
	return node == unwinder->known[0].node ||
	       unwind_rule_for(unwinder->fresh[count - 1].pc) & RULE_NO_DATA;
}

void unwind_check(thread_unwinder *unwinder, const call_site *caller, uint32_t node)
{
	if (range_holds(code_ranges.libgcc, caller->pc))
		return;
	unwinding.stacks_checked++;
	unwinding.stacks_differing += !agrees(unwinder, trace_stack(unwinder, caller), node);
}
