#include "ledger/inherited.h"

/* After the fork, the two give the same ids to different stacks. */
static bool is_same_stack(const buckets *left, uint32_t left_index, const buckets *right,
			  uint32_t right_index)
{
	const bucket *a = buckets_get(left, left_index), *b = buckets_get(right, right_index);
	for (uint32_t depth = 0; a->depth == b->depth && depth < a->depth; depth++)
		if (g_array_index(left->addresses, uint64_t, buckets_stack(left, a)[depth]) !=
		    g_array_index(right->addresses, uint64_t, buckets_stack(right, b)[depth]))
			return false;
	return a->depth == b->depth;
}

history_counts *inherited_find(run *child, run *parent, GError **error)
{
	size_t next = 0;
	while (next + 1 < parent->dumps->len &&
	       run_dump_at(parent, next)->meta.clock_seconds <
		       child->choice.process->status.start_clock_seconds)
		next++;
	const history *parents = run_history_at(parent, next, error);
	const history *own = parents ? run_history_at(child, 0, error) : NULL;
	if (!own)
		return NULL;

	history_counts *counts = g_new0(history_counts, child->buckets->all->len + 1);
	for (size_t i = 0; i < own->stacks->len; i++) {
		const history_stack *stack = &g_array_index(own->stacks, history_stack, i);
		uint32_t index = buckets_find(child->buckets, stack->bucket_id);
		uint32_t parent_index = buckets_find(parent->buckets, stack->bucket_id);
		uint32_t twin_index =
			index_map_get(&parents->stacks_by_bucket_id, stack->bucket_id);
		if (index == INDEX_NONE || parent_index == INDEX_NONE || twin_index == INDEX_NONE ||
		    !is_same_stack(child->buckets, index, parent->buckets, parent_index))
			continue;
		const history_stack *twin =
			&g_array_index(parents->stacks, history_stack, twin_index);
		counts[index] =
			(history_counts){ MIN(stack->allocated.blocks, twin->allocated.blocks),
					  MIN(stack->allocated.bytes, twin->allocated.bytes),
					  MIN(stack->allocated.temporary,
					      twin->allocated.temporary) };
	}
	return counts;
}
