/*
 * Finds a hash for a Python stack without walking all of the native one, most of which a stack
 * leaves out anyway.
 */
#include "runtime/python/stack_state.h"

/*
 * While a package is imported, its libraries' constructors may make a million stacks. Only blocks
 * of this size are worth telling apart by them.
 */
enum {
	LARGE_BLOCK_BYTES = 16 << 10
};

/* Whether the first call of the evaluator is where it was. It ends the frames that are kept. */
static ALWAYS_INLINE bool has_same_first_call(const python_stack *stack,
					      const thread_unwinder *native)
{
	const known_frame *first = &native->known[stack->first_evaluator_depth];
	if (stack->first_evaluator_depth <= stack->kept_depth)
		return true;
	return first <= native->innermost && first->sp >= stack->evaluator_sp &&
	       range_holds(python.evaluator, known_frame_pc_now(first));
}

static ALWAYS_INLINE uint64_t key_of_kept(const python_stack *stack, const thread_unwinder *native,
					  const call_site *caller)
{
	uint64_t kept = unwind_key_in_place(native, stack->kept_depth, stack->evaluator_sp);
	if (UNLIKELY(!kept || !has_same_first_call(stack, native)))
		return 0;
	return stack->known[stack->count].key + key_mix(kept + stack->evaluator_sp, caller->pc);
}

uint64_t python_stack_short_key(python_stack *stack, thread_unwinder *native,
				const call_site *caller, size_t size_bytes)
{
	const python_frame *innermost = &stack->known[stack->count];
	stack->evaluator_sp = 0;
	if (UNLIKELY(innermost->is_in_package) && size_bytes < LARGE_BLOCK_BYTES && !stack->is_cut)
		return python_stack_end_at_import(stack, native, caller);
	/* An extension that has allocated under this very line will most likely do so again. */
	if (innermost->key == stack->key_without_shortcut)
		return 0;
	address_range interpreter = { python.module->start, python.module->end };
	stack->evaluator_sp = unwind_skip(native, caller, interpreter, python.evaluator);
	if (LIKELY(stack->evaluator_sp))
		return key_of_kept(stack, native, caller);
	stack->key_without_shortcut = innermost->key;
	return 0;
}

static void find_kept_frames(python_stack *stack, const thread_unwinder *native)
{
	size_t kept = 0, first = 0,
	       count = native->uncached_node ? 0 : native->innermost - native->known;
	while (count && native->known[count].sp < stack->evaluator_sp)
		count--;
	for (size_t depth = 1; depth <= count && !first; depth++)
		first = range_holds(python.evaluator, native->known[depth].pc) ? depth : 0;
	if (first)
		for (kept = count; kept >= first && python_owns(native->known[kept].pc);)
			kept--;
	stack->kept_depth = kept;
	stack->first_evaluator_depth = first;
}

uint64_t python_stack_sure_key(python_stack *stack, thread_unwinder *native,
			       const call_site *caller)
{
	if (stack->ends_at_import)
		return python_stack_end_at_import(stack, native, caller);
	uint64_t whole = stack->known[stack->count].key + unwind_key(native, caller);
	if (!stack->evaluator_sp)
		return whole;
	find_kept_frames(stack, native);
	return key_of_kept(stack, native, caller) ?: whole;
}
