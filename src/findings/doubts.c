/* What keeps a run from an all-clear, though it is too little to call a leak. */
#include "findings/detector.h"

/* A process that was older than this at its first dump had started before dmprof looked. */
#define START_SECONDS 1.0

/* A leak in such a heap can fill pages that are resident already, and then no size changes. */
static void doubt_closed_heaps(scene *at)
{
	if (at->meta->go.profile == GO_PROFILE_READ) {
		scene_doubt_go_profile(at);
		return;
	}
	const runtime_area *heap = scene_collected_heap(at);
	g_autoptr(GArray) parts = unseen_find(at->ledger, at->value, CLAIM_EXACT);
	int64_t size_bytes = 0;
	for (size_t i = 0; i < parts->len; i++)
		if (unseen_is_mapped(unseen_at(parts, i)))
			size_bytes += unseen_at(parts, i)->size_bytes;
	/*
	 * After an attach, an ordinary allocator's old memory is unknown, but its new blocks show.
	 */
	if (heap || !at->meta->is_attached || at->meta->unhooked)
		size_bytes += ledger_amount(at->ledger, at->value, KINDS(KIND_UNKNOWN));
	if (heap && size_bytes >= UNSEEN_LEAST_BYTES)
		finding_advise_on_area(
			scene_add(
				at, TOPIC_UNSEEN, size_bytes,
				"dmprof cannot see inside the %s, where objects can pile up while its size stays the same.",
				heap->name),
			at->files, heap);
	else if (size_bytes > at->total_bytes / 2)
		scene_add(at, TOPIC_UNSEEN, size_bytes,
			  "%s (%d%%) is in mappings whose blocks dmprof cannot see.",
			  size_format(size_bytes).text, scene_percent(at, size_bytes));
}

static void doubt_rows(scene *at, const growth_row *parent)
{
	for (size_t i = 0; i < group_row_count(&parent->sum); i++) {
		const growth_row *row = growth_row_at(parent, i);
		bool has_replaced = row->trend.replaced_bytes >= LEAST_LEAK_BYTES;
		if (!has_replaced && (row->trend.risen_bytes < LEAST_LEAK_BYTES ||
				      row->kind == KIND_BINARY || scene_was_starting(at, row)))
			continue;
		int64_t size_bytes = amount_round(has_replaced ? row->trend.replaced_bytes
							       : row->trend.gained_bytes);
		finding *found = scene_add(
			at, TOPIC_UNSEEN, size_bytes,
			has_replaced
				? "%s gained %s in place of memory from before the attach, as a full cache does, but so does a leak that fills freed memory."
				: "%s gained %s, and may still be rising.",
			group_row_count(&row->sum) ? name_largest_code(&row->sum)
						   : name_briefly(row->sum.name),
			size_format(size_bytes).text);
		finding_blame(found, &row->sum);
	}
}

/* Every program grows as it starts, so of a run from the start only the second half counts. */
static void doubt_total(scene *at)
{
	const growth *trends = at->trends;
	size_t first = 0, last = trends->count - 1;
	if (!at->meta->is_attached && trends->seconds[0] < START_SECONDS)
		while (trends->seconds[first] < trends->seconds[last] / 2)
			first++;
	g_autofree double *amounts = growth_amounts(trends, trends->total);
	int64_t first_bytes = amount_round(amounts[first]),
		last_bytes = amount_round(amounts[last]);
	if (last_bytes - first_bytes >= notable_bytes(last_bytes))
		scene_add(at, TOPIC_UNSEEN, last_bytes - first_bytes,
			  "The total rose from %s to %s.", size_format(first_bytes).text,
			  size_format(last_bytes).text);
}

void detect_doubts(scene *at)
{
	if (!at->trends || !at->trends->has_verdicts)
		return;
	doubt_closed_heaps(at);
	doubt_rows(at, at->trends->total);
	doubt_rows(at, at->trends->outside);
	doubt_total(at);
}
