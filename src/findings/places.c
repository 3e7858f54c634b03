/* Where one dump's memory is, and what the large kinds of it mean. */
#include "findings/detector.h"

enum {
	/* More slack than this for each block is more than headers and rounding explain. */
	OVERHEAD_BYTES = 32,
	FRAGMENTED_PERCENT = 25,
	/* Any program may have this much code, so only what is beyond it is worth a word. */
	USUAL_BINARY_BYTES = 14 << 20,
};

#define KINDS_OWNED (KINDS_BLOCKS | KINDS(KIND_MMAP))

/* Returns the size of a kind if it is notable, and otherwise 0. */
static int64_t notable_kind_bytes(const scene *at, memory_kind kind)
{
	g_autoptr(group) sum = scene_group(at, (nesting){ 0 }, KINDS(kind));
	return scene_is_notable(at, sum->amount) ? sum->amount : 0;
}

static void detect_slack(scene *at)
{
	if (!notable_kind_bytes(at, KIND_HEAP_SLACK))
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
	int64_t size_bytes = notable_kind_bytes(at, KIND_HEAP_OTHER);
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
	int64_t size_bytes = notable_kind_bytes(at, KIND_HEAP_FREE);
	if (size_bytes)
		finding_advise(
			scene_add(
				at, TOPIC_FREE, size_bytes,
				"%s is heap-free: pages that the program has freed and the allocator has kept. It is not a leak.",
				size_format(size_bytes).text),
			"%s", way_to_release(at->meta->allocator));
}

/* A function that only calls a library, as a compiler's main does, says little by its own name. */
static void describe_spread(const scene *at, finding *found)
{
	g_autoptr(group) sums = query_group(
		at->ledger, &(query){ at->value, NESTING(DIMENSION_FUNCTION), KINDS_OWNED,
				      found->evidence.where, .drops_lazy_free = true });
	if (group_row_count(sums) < 3 || group_row(sums, 0)->amount > sums->amount / 2)
		return;
	const group *first = group_row(sums, 0), *second = group_row(sums, 1);
	g_string_append_printf(
		found->text,
		" That was allocated by %zu library functions, most of all %s (%s) and %s (%s).",
		group_row_count(sums), name_briefly(first->name), size_format(first->amount).text,
		name_briefly(second->name), size_format(second->amount).text);
	found->evidence.by = NESTING(DIMENSION_FUNCTION);
}

static void detect_binaries(scene *at)
{
	g_autoptr(group) binaries = scene_group(at, NESTING(DIMENSION_MODULE), KINDS(KIND_BINARY));
	if (scene_is_notable(at, binaries->amount - USUAL_BINARY_BYTES))
		finding_show(
			scene_add(
				at, TOPIC_LARGEST, binaries->amount,
				"%s (%d%%) is the code and data of binaries, most of all %s (%s).",
				size_format(binaries->amount).text,
				scene_percent(at, binaries->amount),
				name_briefly(group_row(binaries, 0)->name),
				size_format(group_row(binaries, 0)->amount).text),
			DIMENSION_KIND, kind_name(KIND_BINARY), DIMENSION_MODULE);
}

void detect_largest(scene *at)
{
	g_autoptr(group) owned = scene_group(at, BY_CODE, KINDS_OWNED);
	const group *most = group_row_count(owned) ? group_row(owned, 0) : NULL;
	if (most && scene_is_notable(at, most->amount)) {
		finding *found = scene_add(at, TOPIC_LARGEST, most->amount, "%s holds %s (%d%%).",
					   name_largest_code(most), size_format(most->amount).text,
					   scene_percent(at, most->amount));
		finding_blame(found, most);
		finding_show(found, DIMENSION_CALLER, most->name, DIMENSION_CALLER_SOURCE);
		if (most->caller)
			describe_spread(at, found);
	} else if (most && scene_is_notable(at, owned->amount)) {
		finding *found = scene_add(
			at, TOPIC_LARGEST, owned->amount,
			"%s (%d%%) is spread over %zu functions. The largest, %s, holds %s.",
			size_format(owned->amount).text, scene_percent(at, owned->amount),
			group_row_count(owned), name_largest_code(most),
			size_format(most->amount).text);
		found->evidence.by = NESTING(DIMENSION_COMPONENT);
		scene_suggest(at, found, "summary --by component,function", at->dump);
	}
	detect_binaries(at);
}

void detect_unknown(scene *at)
{
	const dump_meta *meta = at->meta;
	if (meta->coverage != COVERAGE_EXACT && meta->coverage != COVERAGE_SAMPLED &&
	    !meta->is_attached)
		return;
	int64_t size_bytes = notable_kind_bytes(at, KIND_UNKNOWN);
	if (!size_bytes)
		return;
	finding *found = scene_add(
		at, TOPIC_UNSEEN, size_bytes,
		"%s is unknown: it was mapped by raw system calls, or before recording began.",
		size_format(size_bytes).text);
	finding_show(found, DIMENSION_KIND, kind_name(KIND_UNKNOWN), DIMENSION_MAPPING);
	scene_suggest(at, found, "summary --by kind,mapping", at->dump);
}

void detect_larger_heap(scene *at)
{
	/* A service's sum counts inherited blocks in every process. */
	if (at->files->choice.service)
		return;
	size_t largest = 0;
	for (size_t i = 1; i < at->files->dumps->len; i++)
		if (run_dump_at(at->files, i)->meta.heap_bytes >
		    run_dump_at(at->files, largest)->meta.heap_bytes)
			largest = i;
	const process_dump *file = run_dump_at(at->files, largest);
	uint64_t here_bytes = at->meta->heap_bytes, most_bytes = file->meta.heap_bytes;
	if (most_bytes <= here_bytes + here_bytes / 2 ||
	    !scene_is_notable(at, (int64_t)(most_bytes - here_bytes)))
		return;
	finding *found =
		scene_add(at, TOPIC_LARGEST, (int64_t)most_bytes,
			  "The live heap was largest %.2f s in, at %s.",
			  run_age_seconds(at->files, &file->meta), size_words(most_bytes).text);
	found->base = found->dump = largest;
	finding_suggest(found, "summary", file);
}
