/* The ledger of all that a process has allocated, live or not. */
#include "ledger/build.h"

bool build_from_history(memory_ledger *ledger, run *files, size_t dump_index, GError **error)
{
	const history *past = run_history_at(files, dump_index, error);
	for (size_t i = 0; past && i < past->stacks->len; i++) {
		const history_stack *stack = &g_array_index(past->stacks, history_stack, i);
		if (stack->origin == HISTORY_MMAP || stack->allocated.blocks == 0)
			continue;
		uint32_t index = build_find_bucket(files->buckets, stack->bucket_id);
		uint64_t *amounts = ledger_add(ledger, KIND_HEAP, index, (extent){ 0 })->amounts;
		amounts[VALUE_ALLOCATED] = stack->allocated.bytes;
		amounts[VALUE_ALLOCATIONS] = stack->allocated.blocks;
		amounts[VALUE_TEMPORARY] = stack->allocated.temporary;
	}
	return past != NULL;
}
