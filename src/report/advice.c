#include "report/advice.h"

#include "analysis/private_allocators.h"
#include "base/size.h"
#include "base/terminal.h"
#include "ledger/group.h"
#include "ledger/profile.h"
#include "report/runtime_advice.h"

enum {
	/* A kind is worth a word from this size and this share of the total on. */
	NOTABLE_BYTES = 4 << 20,
	NOTABLE_PERCENT = 15,
	/* More slack than this for each block is more than headers and rounding explain. */
	OVERHEAD_BYTES = 32,
	FRAGMENTED_PERCENT = 25,
	FUNCTION_WIDTH = 60,
	PRIVATE_ALLOCATOR_LIMIT = 3,
};

static bool is_notable(const memory_ledger *ledger, uint64_t size_bytes)
{
	return size_bytes >= NOTABLE_BYTES &&
	       size_bytes >=
		       dump_meta_total(&ledger->dump->meta, ledger->value) / 100 * NOTABLE_PERCENT;
}

GPtrArray *advice_on_history(const run *files, const dump_meta *meta)
{
	GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
	if (meta->coverage == COVERAGE_SAMPLED) {
		size_text gap = size_format((int64_t)MIN(meta->sample_bytes, INT64_MAX));
		g_ptr_array_add(
			caveats,
			g_strdup_printf(
				"Blocks were sampled, so these numbers are estimates. A row rests on about one "
				"sample for each %s that it allocated, and is within about 10%% with 100 of them. "
				"A stack that allocated less may be missing.",
				gap.text));
	}
	if (meta->coverage == COVERAGE_PARTIAL)
		g_ptr_array_add(
			caveats,
			g_strdup(
				"Recording was off for a time, and what was allocated then is not counted."));
	if (run_inherits_history(files))
		g_ptr_array_add(
			caveats,
			g_strdup(
				"This process began by fork, so its counts include what its parent had allocated by "
				"then. --process all --by process,function leaves that out."));
	if (meta->trouble)
		g_ptr_array_add(caveats,
				g_strconcat("The recording had trouble: ", meta->trouble, NULL));
	return caveats;
}

GPtrArray *advice_on_coverage(const memory_ledger *ledger)
{
	if (value_is_history(ledger->value))
		return advice_on_history(profile_run(ledger->profile), &ledger->dump->meta);
	const dump_meta *meta = &ledger->dump->meta;
	GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
	if (!dump_has_residency(meta))
		g_ptr_array_add(
			caveats,
			g_strdup_printf(
				"This profile is from %s, and holds no residency: sizes are live bytes as "
				"allocated, touched or not, and the rest of the process is left out.",
				meta->other_profiler));
	if (meta->coverage == COVERAGE_SAMPLED)
		g_ptr_array_add(
			caveats,
			g_strdup_printf(
				"Blocks were sampled about every %s, so the heap's numbers are "
				"estimates; an error is one standard deviation.%s",
				size_format((int64_t)MIN(meta->sample_bytes, INT64_MAX)).text,
				dump_has_residency(meta) ? " The total is measured." : ""));
	if (meta->is_attached && meta->coverage != COVERAGE_NONE)
		g_ptr_array_add(
			caveats,
			g_strdup_printf(
				"Blocks from before dmprof attached have no stacks, and are in "
				"%s. A row that gains only what that loses is "
				"replacing old blocks, and is no leak.",
				g_strcmp0(meta->allocator, "glibc") == 0
					? "heap-other"
					: "heap-other or unknown"));
	else if (meta->coverage == COVERAGE_PARTIAL)
		g_ptr_array_add(
			caveats,
			g_strdup(
				"Recording was off for a time. Blocks from then are in heap-other, with "
				"their slack, or in the mappings of a program's own allocator."));
	if (meta->coverage == COVERAGE_NONE)
		g_ptr_array_add(caveats,
				g_strdup_printf("No allocation was recorded, so memory is known by "
						"its mapping alone. %s finds its owners.",
						g_strcmp0(meta->reason, "snapshot") == 0
							? "dmprof record"
							: "In a paused run, dmprof ctl PID start"));
	if (meta->heap_free.reach == FREE_SEARCH_PART &&
	    is_notable(ledger, ledger_amount(ledger, KINDS(KIND_HEAP_OTHER))))
		g_ptr_array_add(
			caveats,
			g_strconcat(
				"Not all of glibc's free chunks could be followed, so heap-other may hold free pages too. ",
				g_strcmp0(meta->reason, "snapshot") == 0
					? "The heap was changing, or is partly in swap; another snapshot may find more."
					: "dmprof snapshot PID searches for longer, and holds no thread up.",
				NULL));
	if (ledger->unrecognized_heap_bytes)
		g_ptr_array_add(
			caveats,
			g_strdup_printf(
				"The allocator lays its memory out in a way that dmprof does not know. "
				"The heap's estimate stands, and %s of it is taken from unknown, "
				"which may hold more of the heap and its free pages.",
				size_format((int64_t)ledger->unrecognized_heap_bytes).text));
	if (ledger->heap_scale < 1)
		g_ptr_array_add(
			caveats,
			g_strdup_printf("The heap's rows came to more than %s, and were "
					"scaled by %.3f to fit.",
					meta->format ? "the allocator holds" : "the total allows",
					ledger->heap_scale));
	if (meta->trouble)
		g_ptr_array_add(caveats,
				g_strconcat("The recording had trouble: ", meta->trouble, NULL));
	return caveats;
}

static char *explain_private_allocator(const memory_ledger *ledger, const private_allocator *found)
{
	const char *owner = profile_facts(ledger->profile, found->bucket)->function;
	g_autofree char *function = terminal_fit(owner ? owner : "its owner", FUNCTION_WIDTH);
	g_autofree char *evidence =
		found->has_filled_late
			? g_strdup("it filled long after it was mapped")
			: g_strdup_printf("it is the used part of a reservation of %s",
					  size_format((int64_t)found->size.virtual_bytes).text);
	return g_strdup_printf(
		"%s only mapped the %s that it is charged with: %s. It probably belongs to an "
		"allocator of the program's own, and other code filled it. To see which, mark that "
		"allocator's blocks with dmprof.h(3), or make it use malloc.",
		function, size_format((int64_t)found->size.resident_bytes).text, evidence);
}

GPtrArray *advice_on_owners(const memory_ledger *ledger)
{
	GPtrArray *paragraphs = runtime_advice(ledger);
	g_autoptr(GArray) found = private_allocators_find(ledger);
	for (size_t i = 0; i < MIN(found->len, PRIVATE_ALLOCATOR_LIMIT); i++)
		g_ptr_array_add(paragraphs,
				explain_private_allocator(
					ledger, &g_array_index(found, private_allocator, i)));
	return paragraphs;
}

GPtrArray *advice_caveats(const memory_ledger *ledger)
{
	GPtrArray *caveats = advice_on_coverage(ledger);
	g_ptr_array_extend_and_steal(caveats, advice_on_owners(ledger));
	return caveats;
}

char *advice_on_overhead(const memory_ledger *ledger)
{
	int64_t size_bytes = ledger_amount(ledger, KINDS(KIND_PROFILER));
	if (size_bytes == 0 || value_is_count(ledger->value))
		return g_strdup("");
	return g_strdup_printf("; %s adds %s",
			       ledger->dump->meta.format ? "dmprof" : "its profiler",
			       size_format(size_bytes).text);
}

static char *explain_slack(const memory_ledger *ledger, size_text size)
{
	const nesting by_function = { { DIMENSION_FUNCTION }, 1 };
	g_autoptr(group) slack = group_ledger_kinds(ledger, &by_function, KINDS(KIND_HEAP_SLACK));
	g_autoptr(group) live = group_ledger_kinds(ledger, &(nesting){ 0 }, KINDS(KIND_HEAP));
	const group *worst = group_row(slack, 0);
	g_autofree char *function = terminal_fit(worst->name, FUNCTION_WIDTH);
	bool is_overhead = slack->resident_bytes / MAX(live->blocks, 1) <= OVERHEAD_BYTES;
	return g_strdup_printf(
		"%s is heap-slack: %s The blocks of %s account for %s of it. %s", size.text,
		is_overhead ? "mostly the allocator's headers and rounding on many small blocks."
			    : "unused space on pages that live blocks keep in memory.",
		function, size_format(worst->amount).text,
		is_overhead
			? "Try fewer, larger blocks, such as an array or a pool."
			: "Try allocating long-lived blocks apart from short-lived ones, and in "
			  "sizes that the allocator does not round up.");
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

static char *explain_free(const memory_ledger *ledger, size_text size)
{
	return g_strdup_printf(
		"%s is heap-free: pages that the program has freed and the allocator "
		"has kept. It is not a leak. %s",
		size.text, way_to_release(ledger->dump->meta.allocator));
}

/* With no block recorded, glibc's free lists are what tells a leak from a bloated heap. */
static char *explain_other(const memory_ledger *ledger, size_text size)
{
	const dump_meta *meta = &ledger->dump->meta;
	if (meta->coverage != COVERAGE_NONE || meta->heap_free.reach < FREE_SEARCH_PAGES)
		return NULL;
	uint64_t other_bytes = ledger_sum(ledger, KINDS(KIND_HEAP_OTHER)).resident_bytes;
	uint64_t percent = MIN(ledger_pro_rata(meta->heap_free.hole_bytes, 100, other_bytes), 100);
	bool is_sure = meta->heap_free.reach == FREE_SEARCH_ALL;
	if (percent >= FRAGMENTED_PERCENT)
		return g_strdup_printf(
			"%s is heap-other: pages with blocks in use. %s%" G_GUINT64_FORMAT
			"%% of it is "
			"free space between those blocks. That part is fragmentation, not a leak, and "
			"trimming cannot release it. Try allocating long-lived blocks apart from "
			"short-lived ones.",
			size.text, is_sure ? "" : "At least ", percent);
	return g_strdup_printf(
		"%s is heap-other: %s If it keeps growing, look for a leak or a cache with no bound.",
		size.text,
		is_sure ? "blocks that the program has not freed, so it is not the allocator's bloat."
			: "pages with blocks that the program has not freed, and the free space between those.");
}

static char *explain_unknown(const memory_ledger *ledger, size_text size)
{
	const dump_meta *meta = &ledger->dump->meta;
	if (meta->coverage != COVERAGE_EXACT && meta->coverage != COVERAGE_SAMPLED &&
	    !meta->is_attached)
		return NULL;
	return g_strdup_printf(
		"%s is unknown: it was mapped by raw system calls, or before recording "
		"began. --by kind,mapping shows where it is.",
		size.text);
}

char *advice_on_largest_heap(const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	const process_dump *largest = run_dump_at(files, 0);
	for (size_t i = 1; i < files->dumps->len; i++)
		if (run_dump_at(files, i)->meta.heap_bytes > largest->meta.heap_bytes)
			largest = run_dump_at(files, i);

	/* A service's sum counts inherited blocks in every process. */
	if (files->choice.service)
		return NULL;
	uint64_t here_bytes = ledger->dump->meta.heap_bytes, most_bytes = largest->meta.heap_bytes;
	if (most_bytes <= here_bytes + here_bytes / 2 ||
	    !is_notable(ledger, most_bytes - here_bytes))
		return NULL;
	return g_strdup_printf(
		"The live heap was largest %.2f s in, at %s. See it with --at %" G_GUINT64_FORMAT
		".",
		run_age_seconds(files, &largest->meta), size_format((int64_t)most_bytes).text,
		largest->number);
}

GPtrArray *advice_suggestions(const memory_ledger *ledger)
{
	static const struct {
		memory_kind kind;
		char *(*explain)(const memory_ledger *ledger, size_text size);
	} topics[] = {
		{ KIND_HEAP_SLACK, explain_slack },
		{ KIND_HEAP_FREE, explain_free },
		{ KIND_HEAP_OTHER, explain_other },
		{ KIND_UNKNOWN, explain_unknown },
	};
	GPtrArray *suggestions = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; value_counts_pages(ledger->value) && i < G_N_ELEMENTS(topics); i++) {
		uint64_t size_bytes = ledger_amount(ledger, KINDS(topics[i].kind));
		char *text = is_notable(ledger, size_bytes)
				     ? topics[i].explain(ledger, size_format((int64_t)size_bytes))
				     : NULL;
		if (text)
			g_ptr_array_add(suggestions, text);
	}
	char *pointer = advice_on_largest_heap(ledger);
	if (pointer)
		g_ptr_array_add(suggestions, pointer);
	return suggestions;
}
