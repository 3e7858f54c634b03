/* Memory that the allocator holds and no block uses, and how to get it back. */
#include "findings/detector.h"

enum {
	/* More slack than this for each block is more than headers and rounding explain. */
	OVERHEAD_BYTES = 32,
	FRAGMENTED_PERCENT = 25,
};

static void detect_slack(scene *at)
{
	if (!scene_notable_bytes(at, KIND_HEAP_SLACK))
		return;
	g_autoptr(group) slack = scene_group(at, BY_CODE, KINDS(KIND_HEAP_SLACK));
	int64_t blocks = ledger_amount(at->ledger, VALUE_BLOCKS, KINDS(KIND_HEAP));
	const group *worst = group_row(slack, 0);
	bool is_overhead = slack->amounts[VALUE_RESIDENT] / MAX(blocks, 1) <= OVERHEAD_BYTES;
	finding *found = scene_add(
		at, TOPIC_FRAGMENTED, slack->amount,
		"%s is heap-slack: %s The blocks of %s account for %s of it.",
		size_format(slack->amount).text,
		is_overhead ? "mostly the allocator's headers and rounding on many small blocks."
			    : "unused space on pages that live blocks keep in memory.",
		name_largest_code(worst), size_format(worst->amount).text);
	finding_blame(found, worst);
	finding_show(found, DIMENSION_KIND, kind_name(KIND_HEAP_SLACK), DIMENSION_CALLER);
	finding_advise(
		found, "%s",
		is_overhead
			? "Try fewer, larger blocks, such as an array or a pool."
			: "Try allocating long-lived blocks apart from short-lived ones, and in sizes that the allocator does not round up.");
}

/* With no block recorded, glibc's free lists are what tells a leak from a bloated heap. */
static void detect_holes(scene *at)
{
	const dump_meta *meta = at->meta;
	if (meta->coverage != COVERAGE_NONE || meta->heap_free.reach < FREE_SEARCH_PAGES)
		return;
	int64_t size_bytes = scene_notable_bytes(at, KIND_HEAP_OTHER);
	if (!size_bytes)
		return;
	uint64_t other_bytes = ledger_sum(at->ledger, KINDS(KIND_HEAP_OTHER)).resident_bytes;
	int percent = (int)MIN(ledger_pro_rata(meta->heap_free.hole_bytes, 100, other_bytes), 100);
	bool is_sure = meta->heap_free.reach == FREE_SEARCH_ALL;
	if (percent >= FRAGMENTED_PERCENT)
		finding_advise(
			scene_add(
				at, TOPIC_FRAGMENTED, size_bytes / 100 * percent,
				"%s is heap-other: pages with blocks in use. %s%d%% of it is free space between those blocks. That part is fragmentation, not a leak, and trimming cannot release it.",
				size_format(size_bytes).text, is_sure ? "" : "At least ", percent),
			"Try allocating long-lived blocks apart from short-lived ones.");
	else
		finding_advise(
			scene_add(
				at, TOPIC_HELD, size_bytes, "%s is heap-other: %s",
				size_format(size_bytes).text,
				is_sure ? "blocks that the program has not freed, so it is not the allocator's bloat."
					: "pages with blocks that the program has not freed, and the free space between those."),
			"If it keeps growing, look for a leak or a cache with no bound.");
}

void detect_fragmented(scene *at)
{
	detect_slack(at);
	detect_holes(at);
}

static const char *way_to_release(const char *allocator)
{
	static const struct {
		const char *allocator, *advice;
	} ways[] = {
		{ "glibc",
		  "Try malloc_trim(0) after large frees, or MALLOC_ARENA_MAX=2 if there are "
		  "many threads." },
		{ "jemalloc", "Try MALLOC_CONF=background_thread:true,dirty_decay_ms:1000." },
		{ "tcmalloc",
		  "Try TCMALLOC_RELEASE_RATE=10, or MallocExtension_ReleaseFreeMemory() "
		  "after large frees." },
		{ "mimalloc", "Try mi_collect(true) after large frees." },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
		if (g_strcmp0(allocator, ways[i].allocator) == 0)
			return ways[i].advice;
	return "Look for the allocator's way to release them.";
}

void detect_free(scene *at)
{
	int64_t size_bytes = scene_notable_bytes(at, KIND_HEAP_FREE);
	if (size_bytes)
		finding_advise(
			scene_add(
				at, TOPIC_FREE, size_bytes,
				"%s is heap-free: pages that the program has freed and the allocator has kept. It is not a leak.",
				size_format(size_bytes).text),
			"%s", way_to_release(at->meta->allocator));
}
