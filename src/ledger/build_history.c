/* The ledger of all that a process has allocated, live or not. */
#include "ledger/build.h"

bool build_from_history(memory_ledger *ledger, run *files, size_t dump_index, GError **error)
{
	const history *past = run_history_at(files, dump_index, error);
	for (size_t i = 0; past && i < past->stacks->len; i++) {
		const history_stack *stack = &g_array_index(past->stacks, history_stack, i);
		if (stack->origin != HISTORY_MMAP && stack->allocated.blocks > 0)
			ledger_add(ledger, KIND_HEAP,
				   build_find_bucket(files->buckets, stack->bucket_id),
				   (extent){ 0 })
				->ever = stack->allocated;
	}
	return past != NULL;
}
