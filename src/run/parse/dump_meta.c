/* The META section. */
#include "run/parse/dump_sections.h"
#include "run/parse/field.h"

#include <time.h>

static const field_layout meta_fields[] = {
	{ "Seconds:", FIELD_SECONDS, offsetof(dump_meta, age_seconds) },
	{ "CpuSeconds:", FIELD_SECONDS, offsetof(dump_meta, cpu_seconds) },
	{ "DumpSeconds:", FIELD_SECONDS, offsetof(dump_meta, dump_seconds) },
	{ "TimedDumpSeconds:", FIELD_SECONDS, offsetof(dump_meta, timed_dump_seconds) },
	{ "UnrecordedSeconds:", FIELD_SECONDS, offsetof(dump_meta, unrecorded_seconds) },
	{ "ShortStacksSince:", FIELD_SECONDS, offsetof(dump_meta, short_stacks_since_seconds) },
	{ "SampledSince:", FIELD_SECONDS, offsetof(dump_meta, sampled_since_seconds) },
	{ "NearLimit:", FIELD_NUMBER, offsetof(dump_meta, was_near_limit) },
	{ "Reason:", FIELD_TEXT, offsetof(dump_meta, reason) },
	{ "CommandLine:", FIELD_TEXT, offsetof(dump_meta, command_line) },
	{ "RunID:", FIELD_TEXT, offsetof(dump_meta, run_id) },
	{ "Allocator:", FIELD_TEXT, offsetof(dump_meta, allocator) },
	{ "Unhooked:", FIELD_TEXT, offsetof(dump_meta, unhooked) },
	{ "Trouble:", FIELD_TEXT, offsetof(dump_meta, trouble) },
	{ "Pid:", FIELD_NUMBER, offsetof(dump_meta, pid) },
	{ "ParentPid:", FIELD_NUMBER, offsetof(dump_meta, parent_pid) },
	{ "PageSize:", FIELD_SIZE, offsetof(dump_meta, page_size_bytes) },
	{ "Total:", FIELD_SIZE, offsetof(dump_meta, total_bytes) },
	{ "Profiler:", FIELD_SIZE, offsetof(dump_meta, profiler_bytes) },
	{ "Heap:", FIELD_SIZE, offsetof(dump_meta, heap_bytes) },
	{ "Rss:", FIELD_SIZE, offsetof(dump_meta, rss_bytes) },
	{ "Swap:", FIELD_SIZE, offsetof(dump_meta, swap_bytes) },
	{ "SampleBytes:", FIELD_NUMBER, offsetof(dump_meta, sample_bytes) },
	{ "DroppedSlices:", FIELD_NUMBER, offsetof(dump_meta, dropped_slices) },
	{ "DroppedCheckpoints:", FIELD_NUMBER, offsetof(dump_meta, dropped_checkpoints) },
	{ "Attached:", FIELD_NUMBER, offsetof(dump_meta, is_attached) },
	{ "Signal:", FIELD_NUMBER, offsetof(dump_meta, signal_number) },
	{ "Title:", FIELD_TEXT, offsetof(dump_meta, title) },
	{ "Clock:", FIELD_SECONDS, offsetof(dump_meta, clock_seconds) },
	{ "ReadClock:", FIELD_SECONDS, offsetof(dump_meta, read_clock_seconds) },
	{ "Round:", FIELD_SECONDS, offsetof(dump_meta, round_seconds) },
	{ "HighestRss:", FIELD_SIZE, offsetof(dump_meta, highest_rss_bytes) },
	{ "Private:", FIELD_SIZE, offsetof(dump_meta, private_bytes) },
	{ "Proportional:", FIELD_SIZE, offsetof(dump_meta, proportional_bytes) },
	{ "ProfilerPrivate:", FIELD_SIZE, offsetof(dump_meta, profiler_private_bytes) },
	{ "ProfilerProportional:", FIELD_SIZE, offsetof(dump_meta, profiler_proportional_bytes) },
	{ "Pss:", FIELD_SIZE, offsetof(dump_meta, pss_bytes) },
	{ "Huge:", FIELD_SIZE, offsetof(dump_meta, pages.huge_bytes) },
	{ "LazyFree:", FIELD_SIZE, offsetof(dump_meta, pages.lazy_free_bytes) },
	{ "Locked:", FIELD_SIZE, offsetof(dump_meta, pages.locked_bytes) },
	{ "MappedAgain:", FIELD_SIZE, offsetof(dump_meta, mapped_again_bytes) },
	{ "PageTables:", FIELD_SIZE, offsetof(dump_meta, page_table_bytes) },
	{ "SocketBuffers:", FIELD_SIZE, offsetof(dump_meta, socket_bytes) },
	{ "FreeThreadTops:", FIELD_SIZE, offsetof(dump_meta, thread_top_bytes) },
	{ "FreePools:", FIELD_SIZE, offsetof(dump_meta, empty_pool_bytes) },
	{ "PythonClosedInterpreters:", FIELD_NUMBER,
	  offsetof(dump_meta, closed_interpreter_count) },
	{ "NoThread:", FIELD_NUMBER, offsetof(dump_meta, lacks_thread) },
	{ "UnmappedShared:", FIELD_SIZE, offsetof(dump_meta, unmapped_shared_bytes) },
	{ "CgroupCurrent:", FIELD_SIZE, offsetof(dump_meta, cgroup.current_bytes) },
	{ "CgroupLimit:", FIELD_SIZE, offsetof(dump_meta, cgroup.limit_bytes) },
	{ "CgroupHigh:", FIELD_SIZE, offsetof(dump_meta, cgroup.high_bytes) },
	{ "CgroupWorkingSet:", FIELD_SIZE, offsetof(dump_meta, cgroup.working_set_bytes) },
	{ "CgroupAnonymous:", FIELD_SIZE, offsetof(dump_meta, cgroup.anonymous_bytes) },
	{ "CgroupPageCache:", FIELD_SIZE, offsetof(dump_meta, cgroup.page_cache_bytes) },
	{ "CgroupShared:", FIELD_SIZE, offsetof(dump_meta, cgroup.shared_bytes) },
	{ "CgroupKernel:", FIELD_SIZE, offsetof(dump_meta, cgroup.kernel_bytes) },
	{ "CgroupZswap:", FIELD_SIZE, offsetof(dump_meta, cgroup.zswap_bytes) },
	{ "CgroupReclaimableSlab:", FIELD_SIZE,
	  offsetof(dump_meta, cgroup.reclaimable_slab_bytes) },
	{ "Free:", FIELD_SIZE, offsetof(dump_meta, heap_free.pages.resident_bytes) },
	{ "FreeVirtual:", FIELD_SIZE, offsetof(dump_meta, heap_free.pages.virtual_bytes) },
	{ "FreePrivate:", FIELD_SIZE, offsetof(dump_meta, heap_free.private_bytes) },
	{ "FreeProportional:", FIELD_SIZE, offsetof(dump_meta, heap_free.proportional_bytes) },
	{ "FreeHoles:", FIELD_SIZE, offsetof(dump_meta, heap_free.hole_bytes) },
	{ "Lost:", FIELD_SIZE, offsetof(dump_meta, lost_bytes) },
	{ "ScanRefused:", FIELD_TEXT, offsetof(dump_meta, scan_refusal) },
	{ "Core:", FIELD_TEXT, offsetof(dump_meta, core) },
	{ "GoVersion:", FIELD_TEXT, offsetof(dump_meta, go.version) },
	{ "GoSampleBytes:", FIELD_NUMBER, offsetof(dump_meta, go.sample_bytes) },
	{ 0 },
};

const char *dump_coverage_name(dump_coverage coverage)
{
	static const char *const names[] = { "unstated", "exact", "sampled", "partial", "none" };
	return names[coverage];
}

void dump_meta_clear(dump_meta *meta)
{
	g_free(meta->reason);
	g_free(meta->label);
	g_free(meta->command_line);
	g_free(meta->run_id);
	g_free(meta->allocator);
	g_free(meta->trouble);
	g_free(meta->unhooked);
	g_free(meta->title);
	g_free(meta->core);
	g_free(meta->inherits.run_id);
	g_free(meta->inherits.label);
	g_free(meta->scan_refusal);
	g_free(meta->go.version);
	*meta = (dump_meta){ 0 };
}

uint64_t dump_meta_total(const dump_meta *meta, value_id value)
{
	uint64_t private_bytes = MIN(meta->private_bytes, meta->total_bytes);
	if (value == VALUE_PROPORTIONAL)
		return CLAMP(meta->proportional_bytes, private_bytes, meta->total_bytes);
	return value == VALUE_PRIVATE ? private_bytes : meta->total_bytes;
}

uint64_t dump_meta_footprint(const dump_meta *meta, value_id value)
{
	uint64_t total_bytes = dump_meta_total(meta, value), own_bytes = meta->profiler_bytes;
	if (value_needs_sharing(value))
		own_bytes = value == VALUE_PRIVATE ? meta->profiler_private_bytes
						   : meta->profiler_proportional_bytes;
	return total_bytes - MIN(own_bytes, total_bytes);
}

static bool slice_to_local_time(slice text, double *seconds)
{
	g_autofree char *copy = slice_copy(text);
	struct tm fields = { .tm_isdst = -1 };
	const char *rest = strptime(copy, "%Y/%m/%d %H:%M:%S", &fields);
	if (!rest || (*rest && *rest != '.'))
		return false;
	g_autofree char *fraction = g_strconcat("0", rest, NULL);
	if (!field_parse_seconds((slice){ fraction, strlen(fraction) }, seconds))
		return false;
	*seconds += (double)mktime(&fields);
	return true;
}

static bool read_time(cursor *at, dump_meta *meta, GError **error)
{
	slice text = cursor_rest(at);
	meta->has_time = field_parse_seconds(text, &meta->time_seconds) ||
			 slice_to_local_time(text, &meta->time_seconds);
	return meta->has_time || cursor_fail_expected(at, "a time", text, error);
}

static bool read_format(cursor *at, dump_meta *meta, GError **error)
{
	if (!cursor_read_decimal(at, "a version", &meta->format, error))
		return false;
	return meta->format <= FORMAT_VERSION ||
	       cursor_fail(at, error, "format %" G_GUINT64_FORMAT " needs a later dmprof",
			   meta->format);
}

static bool read_parent(cursor *at, dump_parent *parent, GError **error)
{
	g_free(parent->run_id);
	parent->run_id = slice_copy(cursor_word(at));
	if (!cursor_read_decimal(at, "a dump's number", &parent->dump_number, error))
		return false;
	slice text = cursor_rest(at);
	g_autofree char *label = slice_unescape(text);
	if (!*label || strchr(label, '/'))
		return cursor_fail_expected(at, "NAME.PID", text, error);
	g_free(parent->label);
	parent->label = g_steal_pointer(&label);
	return true;
}

static bool read_coverage(cursor *at, dump_meta *meta, GError **error)
{
	for (meta->coverage = COVERAGE_EXACT; meta->coverage <= COVERAGE_NONE; meta->coverage++)
		if (cursor_accept(at, dump_coverage_name(meta->coverage)))
			return true;
	return cursor_fail_expected(at, "exact, sampled, partial or none", cursor_word(at), error);
}

static bool read_free_search(cursor *at, dump_meta *meta, GError **error)
{
	free_search *reach = &meta->heap_free.reach;
	for (*reach = FREE_SEARCH_PART; *reach <= FREE_SEARCH_ALL; ++*reach)
		if (cursor_accept(at, free_search_name(*reach)))
			return true;
	return cursor_fail_expected(at, "part, pages or all", cursor_word(at), error);
}

static go_profile_state read_go_profile(cursor *at)
{
	for (go_profile_state state = 0; state < GO_PROFILE_STATE_COUNT; state++)
		if (cursor_accept(at, go_profile_state_name(state)))
			return state;
	return GO_PROFILE_UNKNOWN;
}

bool dump_read_meta(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_meta *meta = &parser->loaded->meta;
	slice key = cursor_word(at);
	if (slice_is(key, "Format:"))
		return read_format(at, meta, error);
	if (slice_is(key, "Time:"))
		return read_time(at, meta, error);
	if (slice_is(key, "Inherits:"))
		return read_parent(at, &meta->inherits, error);
	if (slice_is(key, "Coverage:"))
		return read_coverage(at, meta, error);
	if (slice_is(key, "FreeSearch:"))
		return read_free_search(at, meta, error);
	if (slice_is(key, "Requested:") && !meta->label) {
		meta->label = meta->reason;
		meta->reason = g_strdup("request");
	}
	if (slice_is(key, "HeapGraph:")) {
		meta->is_scanned = true;
		meta->graph = cursor_accept(at, "running")   ? GRAPH_RUNNING
			      : cursor_accept(at, "partial") ? GRAPH_PARTIAL
							     : GRAPH_WHOLE;
	}
	if (slice_is(key, "GoProfile:"))
		meta->go.profile = read_go_profile(at);
	meta->is_collector_off |= slice_is(key, "PythonCollector:") && cursor_accept(at, "off");
	meta->has_sharing |= slice_is(key, "Proportional:");
	meta->is_scanned |= slice_is(key, "Lost:");
	const field_layout *field = field_find(meta_fields, key);
	if (field && field->type == FIELD_SIZE)
		return dump_read_size(parser, (uint64_t *)((char *)meta + field->offset), error);
	return !field || field_read(at, field, meta, error);
}

const char *dump_meta_way_to_more(const dump_meta *meta)
{
	if (!meta->format)
		return "have its profiler write more dumps";
	if (meta->lacks_thread)
		return "record without --no-thread, which takes no timed dumps";
	/* Only a snapshot finds none of dmprof's memory in the process. */
	if (meta->coverage == COVERAGE_NONE && meta->profiler_bytes == 0)
		return "take more snapshots, as with dmprof snapshot --interval 0.5 --for 10 PID";
	return "record with a shorter --interval";
}
