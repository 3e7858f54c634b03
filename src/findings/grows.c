/* What the trends show: what keeps growing, and what only looks as if it might. */
#include "base/intern.h"
#include "findings/detector.h"

/* Trends are of the whole run, so they are measured against its highest total. */
static bool is_notable(const scene *at, double size_bytes)
{
	return amount_round(size_bytes) >=
	       notable_bytes(amount_round(at->trends->total->highest_bytes));
}

/* Nine tenths of the process's work lay in the first fifth of its life. */
static bool worked_only_at_start(const growth_times *times)
{
	size_t last = times->count - 1, early = 0;
	while (early < last && times->seconds[early + 1] <= times->seconds[last] / 5)
		early++;
	return times->work_bytes && times->work_bytes[early] > 0.9 * times->work_bytes[last];
}

/*
 * The program has idled for longer than it worked. Either it kept all that it allocated, or it made
 * temporary blocks too, as a parser does, but only as it started.
 */
static bool rose_only_at_start(const scene *at, const growth_row *row)
{
	const growth_times *times = &at->trends->times;
	double seconds = times->seconds[times->count - 1] - times->seconds[0];
	return !at->meta->is_attached && (!times->has_churn || worked_only_at_start(times)) &&
	       row->trend.idle_seconds > seconds / 2;
}

/* Loading keeps a processor busy, where a leak waits for its requests. */
static bool was_loaded(const scene *at, const growth_row *row)
{
	const growth_times *times = &at->trends->times;
	size_t last = times->count - 1;
	double work_seconds = times->seconds[last] - times->seconds[0] - row->trend.idle_seconds;
	return rose_only_at_start(at, row) && !times->has_churn && times->cpu_seconds &&
	       times->cpu_seconds[last] - times->cpu_seconds[0] > work_seconds / 2;
}

/* An attach sees moments of a process that may run for weeks, so a leak's rate counts there. */
static bool is_slow_leak(const scene *at, const growth_row *row)
{
	return at->meta->is_attached && row->trend.verdict == TREND_GROWING &&
	       KINDS(row->kind) & (KINDS(KIND_HEAP) | KINDS(KIND_MMAP) | KINDS(KIND_STACK)) &&
	       row->trend.risen_bytes >= LEAST_LEAK_BYTES &&
	       is_notable(at, row->trend.bytes_per_second * FORESIGHT_SECONDS);
}

bool scene_was_starting(const scene *at, const growth_row *row)
{
	/* A program that ended while it was still loading code was just short. */
	if (row->trend.verdict == TREND_UNSETTLED && row->is_loading &&
	    (at->trends->times.has_ended || row->kind == KIND_BINARY))
		return true;
	return was_loaded(at, row);
}

static bool is_notable_rise(const scene *at, const growth_row *row)
{
	double factor = row->trend.verdict == TREND_GROWING ? LEAK_FORESIGHT : 1;
	return !scene_was_starting(at, row) && !scene_is_go_cycle(at, row) &&
	       (is_notable(at, factor * row->trend.risen_bytes) || is_slow_leak(at, row));
}

/* detail follows the size that was gained. */
static finding *add_trend(scene *at, trend rise, const char *name, const char *detail)
{
	int64_t gained_bytes = amount_round(rise.gained_bytes);
	size_text gain = size_format(gained_bytes);
	if (rise.verdict != TREND_GROWING) {
		finding *found = scene_add(
			at, TOPIC_GROWS, gained_bytes,
			"%s gained %s%s. The run was too short to tell whether it would stop.",
			name, gain.text, detail);
		finding_advise(found, "Record for longer.");
		return found;
	}
	finding *found = scene_add(
		at, TOPIC_GROWS, gained_bytes, "%s keeps growing, at %s. It has gained %s%s", name,
		amount_format_rate(at->value, rise.bytes_per_second).text, gain.text, detail);
	found->bytes_per_second = rise.bytes_per_second;
	if (rise.risen_bytes < rise.gained_bytes / 2)
		g_string_append_printf(found->text, "; that rate accounts for %s of it",
				       size_format(amount_round(rise.risen_bytes)).text);
	g_string_append_c(found->text, '.');
	return found;
}

static finding *add_rise(scene *at, const growth_row *row, const char *name)
{
	g_autofree char *detail = row->kind < KIND_COUNT
					  ? g_strconcat(", mostly ", kind_name(row->kind), NULL)
					  : g_strdup(", which is in no RSS");
	/* With no stacks, a row has only its kind for a name. */
	if (row->kind == KIND_HEAP_OTHER &&
	    g_str_equal(name, dimension_bracketed_kind(row->kind))) {
		name = "The heap";
		*detail = '\0';
	}
	int64_t gained_bytes = amount_round(row->trend.gained_bytes);
	finding *found =
		rose_only_at_start(at, row)
			? scene_add(
				  at, TOPIC_GROWS, gained_bytes,
				  "%s gained %s%s, and the program has been idle since. That is data that it loaded, or else a leak that goes on under load.",
				  name, size_format(gained_bytes).text, detail)
			: add_trend(at, row->trend, name, detail);
	found->dump = row->highest_dump;
	found->base = at->trends->times.indexes[0];
	return found;
}

static void detect_growth_outside(scene *at)
{
	const growth_row *outside = at->trends->outside;
	for (size_t i = 0; i < MIN(group_row_count(&outside->sum), MOST_OF_A_TOPIC); i++) {
		const growth_row *row = growth_row_at(outside, i);
		if (!is_notable_rise(at, row))
			continue;
		finding *found = add_rise(at, row, name_briefly(row->sum.name));
		if (g_str_equal(row->sum.name, SERIES_PAGE_TABLES)) {
			g_string_append(found->text,
					" Growing page tables mean a leak of address space.");
			scene_suggest(at, found, "growth --value virtual", found->base);
		} else if (g_str_equal(row->sum.name, SERIES_SOCKET_BUFFERS)) {
			finding_advise_on_sockets(found);
		} else {
			finding_advise(
				found,
				"Close or truncate these memfd or tmpfs files once they are used.");
		}
	}
}

/* Reports a process whose rows were not judged, if its total rises. Returns whether it did. */
static bool detect_growth_of(scene *at, const process *one, const char *name)
{
	trend rise = growth_times_judge_heads(one, at->value);
	double factor = rise.verdict == TREND_GROWING ? LEAK_FORESIGHT : 1;
	int64_t highest_bytes = (int64_t)MIN(one->highest_footprint_bytes, INT64_MAX);
	if (amount_round(factor * rise.risen_bytes) < notable_bytes(highest_bytes))
		return false;
	finding *found = add_trend(at, rise, name, "");
	found->process = intern(one->label);
	finding_suggest(found, "growth", process_dump_at(one, 0));
	return true;
}

/* A helper that did its job and left, as a compiler does, has given its memory back. */
static bool was_brief(const process *other, const process *shown)
{
	return (other->status.ending == ENDING_EXIT || other->status.ending == ENDING_EXEC) &&
	       process_last_meta(other)->age_seconds < process_last_meta(shown)->age_seconds / 2;
}

/* After a restart into the same folder, the earlier process grows no more. */
static bool came_before(const process *other, const process *shown)
{
	const dump_meta *meta = process_last_meta(shown);
	return other->status.ending != ENDING_RUNNING &&
	       process_last_meta(other)->time_seconds < meta->time_seconds - meta->age_seconds;
}

void detect_growth_unjudged(scene *at)
{
	const choice *made = &at->files->choice;
	const GPtrArray *all = made->folder.processes;
	for (size_t i = 0, count = 0; !made->service && i < all->len && count < MOST_OF_A_TOPIC;
	     i++) {
		process *other = all->pdata[i];
		if (other == made->process || other->dumps->len < TREND_FEWEST_MOMENTS)
			continue;
		process_read_heads(other);
		if (was_brief(other, made->process) || came_before(other, made->process))
			continue;
		g_autofree char *name = g_strdup_printf("Another process, %s,", other->label);
		count += detect_growth_of(at, other, name);
	}
}

/* Returns what to look for where a row keeps growing, or NULL. */
static const char *way_to_stop(const scene *at, const growth_row *row)
{
	const language_runtime *runtime = scene_runtime(at);
	if (row->kind == KIND_HEAP && runtime && runtime->advice_on_owners)
		return runtime->advice_on_owners;
	bool has_owner = row->sum.name[0] != '[';
	switch (row->kind) {
	case KIND_HEAP:
		return "Look for a missing free, or for a container or cache that keeps this without a bound.";
	case KIND_STACK:
		return "Make sure that each thread ends, and join or detach it.";
	case KIND_MMAP:
		return has_owner ? "Look for a missing munmap, or for a pool that only grows."
				 : "Look for a container or cache with no bound.";
	default:
		return NULL;
	}
}

static void advise_on_rise(const scene *at, finding *found, const growth_row *row)
{
	const runtime_area *heap = scene_collected_heap(at);
	bool lacks_stacks = row->kind == KIND_HEAP_OTHER || row->kind == KIND_UNKNOWN;
	int64_t closed_bytes;
	const closed_heap *closed =
		scene_closed_heap(at, KINDS(row->kind), row->sum.name, &closed_bytes);
	if (scene_explain_area(at, found, row->sum.name))
		return;
	if (closed && !closed->area) {
		g_string_append_printf(
			found->text,
			" dmprof cannot see which blocks of the %s are live, or what allocated them.",
			closed->name);
		scene_advise_on_closed_heap(at, found, closed);
	} else if (heap && ((row->kind == KIND_UNKNOWN && !at->ledger->dump->go.mappings->len) ||
			    g_str_equal(row->sum.name, heap->name))) {
		g_string_append_printf(
			found->text,
			" This may be garbage that has not been collected yet: dmprof cannot see which objects in the %s are live.",
			heap->name);
		finding_advise_on_area(found, at->files, heap);
	} else if (lacks_stacks) {
		g_string_append(
			found->text,
			" That memory has no recorded stacks, so no function can be named.");
		scene_suggest(at, found, "summary --by kind,mapping", found->dump);
	} else if (heap && row->kind == KIND_HEAP && scene_runtime(at)->objects_own_blocks) {
		g_string_append(
			found->text,
			" Unless that is garbage which awaits collection, some object still refers to it.");
		finding_advise_on_area(found, at->files, heap);
		scene_suggest(at, found, "growth --by caller-source,function", found->base);
	} else {
		if (row->kind == KIND_HEAP_FREE)
			scene_explain_closed_interpreters(at, found);
		if (!scene_advise_on_go_rise(at, found, row) && found->bytes_per_second > 0 &&
		    way_to_stop(at, row))
			finding_advise(found, "%s", way_to_stop(at, row));
		scene_suggest(at, found, "growth --by caller-source,function", found->base);
	}
}

/*
 * When blocks are sampled, heap-other is what their estimates leave of the heap. It has the slack
 * of the blocks that leak, and the error of their estimate, and so rises with them.
 */
static bool follows_estimates(const scene *at, const growth_row *row)
{
	const growth_row *total = at->trends->total;
	double estimated_bytes = 0;
	for (size_t i = 0; i < group_row_count(&total->sum); i++) {
		const growth_row *other = growth_row_at(total, i);
		if (other->kind == KIND_HEAP && trend_is_rising(other->trend))
			estimated_bytes += other->trend.gained_bytes;
	}
	return row->kind == KIND_HEAP_OTHER && at->meta->sample_bytes > 1 &&
	       row->trend.gained_bytes < estimated_bytes / 2;
}

void detect_growth(scene *at)
{
	const growth_row *total = at->trends->total;
	const growth_row *rising[MOST_OF_A_TOPIC];
	size_t count = 0;
	for (size_t i = 0; i < group_row_count(&total->sum) && count < MOST_OF_A_TOPIC; i++)
		if (is_notable_rise(at, growth_row_at(total, i)) &&
		    !follows_estimates(at, growth_row_at(total, i)))
			rising[count++] = growth_row_at(total, i);
	g_autoptr(GArray) places = blame_gains(at, rising, count);
	for (size_t i = 0; i < places->len; i++) {
		const blamed_code *place = &g_array_index(places, blamed_code, i);
		growth_row part = *(const growth_row *)place->row;
		part.trend.gained_bytes = (double)place->amount;
		if (part.trend.bytes_per_second > 0)
			part.trend.risen_bytes *=
				place->bytes_per_second / part.trend.bytes_per_second;
		part.trend.bytes_per_second = place->bytes_per_second;
		finding *found = add_rise(at, &part, place->name);
		finding_place(found, place);
		finding_show(found, DIMENSION_CALLER, part.sum.name, DIMENSION_CALLER_SOURCE);
		advise_on_rise(at, found, &part);
		found->through = place->through;
		if (place->through) {
			found->dump = rising[0]->highest_dump;
		} else {
			growth_find_gain(at->trends, &part, &found->base, &found->dump);
			found->evidence.value = series_query(at->trends->sums)->value;
		}
	}
	detect_growth_outside(at);
}

static void show_highest(const scene *at, finding *found, const growth_row *row)
{
	found->base = found->dump = row->highest_dump;
	finding_blame(found, &row->sum);
	finding_show(found, DIMENSION_CALLER, row->sum.name, DIMENSION_CALLER_SOURCE);
	found->evidence.value = series_query(at->trends->sums)->value;
}

static void add_replacing(scene *at, const growth_row *row)
{
	int64_t size_bytes = amount_round(row->trend.replaced_bytes);
	finding *found = scene_add(
		at, TOPIC_LARGEST, size_bytes,
		"%s gained %s that the blocks from before the attach lost, so it is probably a full cache that replaces its entries. A leak that fills freed memory looks the same.",
		name_briefly(row->sum.name), size_format(size_bytes).text);
	finding_advise(found, "To be sure, attach for long enough to see it stop.");
	show_highest(at, found, row);
	found->has_other_size = true;
}

void detect_course(scene *at)
{
	const growth_row *total = at->trends->total, *most = NULL;
	for (size_t i = 0; i < group_row_count(&total->sum); i++) {
		const growth_row *row = growth_row_at(total, i);
		if (is_notable(at, LEAK_FORESIGHT * row->trend.replaced_bytes))
			add_replacing(at, row);
		if (row->trend.replaced_bytes == 0 &&
		    KINDS(row->kind) & (KINDS_BLOCKS | KINDS(KIND_MMAP)) &&
		    (!most || row->highest_bytes > most->highest_bytes))
			most = row;
	}
	if (!most || !is_notable(at, most->highest_bytes - most->lowest_bytes) ||
	    (most->trend.verdict != TREND_LEVELS_OFF && most->trend.verdict != TREND_SAWTOOTH &&
	     !was_loaded(at, most)))
		return;
	int64_t highest_bytes = amount_round(most->highest_bytes);
	bool has_garbage = scene_runtime(at) && scene_runtime(at)->objects_own_blocks;
	finding *found = scene_add(
		at, TOPIC_LARGEST, highest_bytes,
		was_loaded(at, most)
			? "%s loaded %s at the start, and the program has been idle since."
		: most->trend.verdict == TREND_LEVELS_OFF && has_garbage
			? "%s rose to %s and then stopped. That may be a cache, or a leak that is hidden for a while as garbage is collected."
		: most->trend.verdict == TREND_LEVELS_OFF
			? "%s rose to %s and then stopped, as a cache does."
			: "%s takes up to %s and gives it back, again and again.",
		name_briefly(most->sum.name), size_format(highest_bytes).text);
	show_highest(at, found, most);
	scene_explain_area(at, found, most->sum.name);
}
