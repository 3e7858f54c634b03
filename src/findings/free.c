/* Memory that the allocator holds and no block uses, and how to get it back. */
#include "findings/detector.h"

enum {
	/* More slack than this for each block is more than headers and rounding explain. */
	OVERHEAD_BYTES = 32,
	FRAGMENTED_PERCENT = 25,
	/* Each of glibc's arenas for threads is made of mappings of this size and alignment. */
	ARENA_HEAP_BYTES = 64 << 20,
	MANY_ARENAS = 4,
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
		at, TOPIC_FRAGMENTED, slack->amount, "%s is heap-slack: %s",
		size_format(slack->amount).text,
		is_overhead ? "mostly the allocator's headers and rounding on many small blocks."
			    : "unused space on pages that live blocks keep in memory.");
	if (worst->name != dimension_bracketed_kind(KIND_HEAP_SLACK))
		g_string_append_printf(found->text, " The blocks of %s account for %s of it.",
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
		scene_advise_on_blocks(
			at,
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

/* Returns what the program itself can do, or NULL if its allocator is not known. */
static const char *way_to_release(const char *allocator)
{
	static const struct {
		const char *allocator, *advice;
	} ways[] = {
		{ "glibc", "Call malloc_trim(0) after large frees." },
		{ "jemalloc", "Set MALLOC_CONF=background_thread:true,dirty_decay_ms:1000." },
		{ "tcmalloc", "Call MallocExtension_ReleaseFreeMemory() after large frees." },
		{ "mimalloc",
		  "Call mi_collect(true) after large frees, in the thread that allocated." },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
		if (g_strcmp0(allocator, ways[i].allocator) == 0)
			return ways[i].advice;
	return NULL;
}

static void advise_purge(const scene *at, finding *found, const char *allocator)
{
	const dump_meta *meta = at->meta;
	process_ending ending = at->files->choice.process->status.ending;
	/* Another thread's mi_collect leaves a thread's pages alone. */
	if (meta->lacks_thread || !scene_can_record(at) || g_str_equal(allocator, "mimalloc") ||
	    ending == ENDING_EXIT || ending == ENDING_EXEC || ending == ENDING_SIGNAL ||
	    ending == ENDING_KILLED)
		return;
	bool is_recorded = ending == ENDING_RUNNING && meta->coverage != COVERAGE_NONE;
	finding_advise(found, "To return them now, with no restart, run dmprof ctl PID purge%s.",
		       is_recorded ? "" : " while dmprof attach PID is running");
}

/* Only an arena's newest mapping is not full, so those are counted. */
static void advise_fewer_arenas(const scene *at, finding *found)
{
	const dump *loaded = at->ledger->dump;
	unsigned count = 0;
	uint64_t size_bytes = 0;
	for (size_t i = 0; loaded->pieces && i < loaded->pieces->len; i++) {
		const dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, i);
		const dump_mapping *mapping =
			&g_array_index(loaded->mappings, dump_mapping, piece->mapping);
		if (piece->kind != KIND_HEAP_OTHER || mapping->start % ARENA_HEAP_BYTES != 0)
			continue;
		size_bytes += piece->size.resident_bytes;
		count += piece->size.resident_bytes >= 1 << 20 &&
			 mapping->end - mapping->start < ARENA_HEAP_BYTES / 10 * 9;
	}
	if (g_strcmp0(at->meta->allocator, "glibc") != 0 || count < MANY_ARENAS ||
	    size_bytes < (uint64_t)found->bytes / 2)
		return;
	g_string_append_printf(found->text,
			       " Threads use %u arenas, and one cannot reuse what another keeps.",
			       count);
	finding_advise(
		found,
		"Set MALLOC_ARENA_MAX=2, unless the threads allocate so often that they would wait for each other.");
}

/* Names the built-in allocators that keep the pages. Returns how many bytes are not theirs. */
static int64_t advise_on_built_in(const scene *at, finding *found)
{
	int64_t left_bytes = found->bytes;
	for (size_t i = 0; i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		const char *name =
			entry->kind == KIND_HEAP_FREE ? entry->details->belongs_to : NULL;
		ledger_entry kept = ledger_entry_less_lazy_free(entry);
		int64_t size_bytes = (int64_t)ledger_entry_amount(&kept, at->value);
		if (!name || size_bytes < found->bytes / 4)
			continue;
		left_bytes -= size_bytes;
		g_string_append_printf(found->text, " The %s keeps %s of it.", name,
				       size_format(size_bytes).text);
		g_autofree char *family = g_strndup(name, strcspn(name, " "));
		/* A prefix on jemalloc's names also changes that of its variable. */
		const char *way =
			g_str_equal(family, "jemalloc")
				? "Turn on jemalloc's background_thread, or call mallctl(\"arena.4096.purge\") after large frees."
				: way_to_release(family);
		finding_advise(found, "%s", way ?: "Look for the allocator's way to release them.");
		if (way)
			advise_purge(at, found, family);
	}
	return left_bytes;
}

/* Each interpreter of a free-threaded build has mimalloc segments that no other takes over. */
bool scene_explain_closed_interpreters(const scene *at, finding *found)
{
	uint64_t count = 0;
	for (size_t i = 0; i < at->files->dumps->len; i++)
		count = MAX(count, run_dump_at(at->files, i)->meta.closed_interpreter_count);
	if (!count)
		return false;
	g_string_append_printf(
		found->text,
		" Free-threaded Python 3.14 neither reuses nor releases the pages of a closed subinterpreter, and this program has closed %s.",
		size_format_count((int64_t)MIN(count, INT64_MAX), false).text);
	finding_advise(found, "Keep a few subinterpreters open and reuse them.");
	return true;
}

void detect_free(scene *at)
{
	int64_t size_bytes = scene_notable_bytes(at, KIND_HEAP_FREE);
	if (!size_bytes)
		return;
	finding *found = scene_add(
		at, TOPIC_FREE, size_bytes,
		"%s is heap-free: pages that the program has freed and the allocator has kept.",
		size_format(size_bytes).text);
	int64_t pool_bytes = (int64_t)MIN(at->meta->empty_pool_bytes, (uint64_t)size_bytes);
	if (pool_bytes >= size_bytes / 2 && scene_explain_closed_interpreters(at, found))
		return;
	g_string_append(found->text, " It is not a leak.");
	int64_t left_bytes = advise_on_built_in(at, found);
	if (left_bytes < size_bytes && !scene_is_notable(at, left_bytes))
		return;
	/*
	 * glibc trims a top chunk from 128 KiB on, until freeing a mapped block raises that limit.
	 */
	int64_t top_bytes = (int64_t)MIN(at->meta->thread_top_bytes, (uint64_t)size_bytes);
	if (top_bytes >= size_bytes / 4) {
		g_string_append_printf(
			found->text,
			" %s of it is at the ends of threads' arenas, where malloc_trim does not reach. glibc keeps that much once freeing a large block has raised its mmap threshold.",
			size_format(top_bytes).text);
		finding_advise(found,
			       "Set MALLOC_MMAP_THRESHOLD_=131072, which fixes the threshold.");
		if (!scene_is_notable(at, size_bytes - top_bytes))
			return;
	}
	if (pool_bytes >= size_bytes / 4) {
		g_string_append_printf(
			found->text,
			" %s of it is in Python's arenas, where a few live objects can keep much from being released.",
			size_format(pool_bytes).text);
		finding_advise(
			found,
			"Python reuses that for new objects. To avoid it, build large temporary structures in batches, or in a child process.");
		if (!scene_is_notable(at, size_bytes - pool_bytes))
			return;
	}
	advise_fewer_arenas(at, found);
	const char *way = way_to_release(at->meta->allocator);
	finding_advise(found, "%s", way ?: "Look for the allocator's way to release them.");
	if (way)
		advise_purge(at, found, at->meta->allocator);
}
