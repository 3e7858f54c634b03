#include "classic/reserved.h"

static bool names_allocator(const char *component)
{
	return g_str_equal(component, "mmap-tcmalloc");
}

static bool names_profiler(const char *component)
{
	return g_str_equal(component, "mmap-profiler") ||
	       g_str_equal(component, "mmap-type-profiler");
}

bool reserved_names_regions(const char *component)
{
	return names_allocator(component) || names_profiler(component);
}

void reserved_count_rows(reserved_inputs *inputs, const char *component, int64_t size_bytes)
{
	if (g_str_has_prefix(component, "tc-"))
		inputs->malloc_log_bytes += size_bytes;
	else if (g_str_has_prefix(component, "mmap-"))
		inputs->mmap_log_bytes += size_bytes;
	else
		inputs->other_log_bytes += size_bytes;

	if (names_allocator(component))
		inputs->allocator_bytes += size_bytes;
	if (names_profiler(component))
		inputs->profiler_bytes += size_bytes;
}

static int64_t committed(extent size)
{
	return (int64_t)size.resident_bytes;
}

static int64_t reserved(extent size)
{
	return (int64_t)size.virtual_bytes;
}

static int64_t unexplained(const dump_stats *stats)
{
	int64_t rest_bytes = committed(stats->total) - committed(stats->profiled_mmap) -
			     committed(stats->nonprofiled_absent);
	for (mapping_class class = 0; class < MAPPING_CLASS_COUNT; class ++)
		rest_bytes -= committed(stats->nonprofiled[class]);
	return rest_bytes;
}

static const extent *find_stats_row(const reserved_inputs *inputs, const char *name)
{
	const dump_stats *stats = &inputs->dump->stats;
	if (g_str_has_prefix(name, "profiled-"))
		return NULL;
	if (!g_str_has_prefix(name, "unhooked-"))
		return dump_stats_find(stats, name);
	/* Absent pages are in no mapping, so no rule can be given them. */
	if (inputs->has_unhooked && !g_str_equal(name, "unhooked-absent"))
		return NULL;
	g_autofree char *row = g_strconcat("nonprofiled-", name + strlen("unhooked-"), NULL);
	return dump_stats_find(stats, row);
}

bool reserved_bytes(const reserved_inputs *inputs, const char *name, int64_t *size_bytes)
{
	const dump_stats *stats = &inputs->dump->stats;
	const extent *by_class = stats->by_class;
	const struct {
		const char *name;
		int64_t size_bytes;
	} values[] = {
		{ "tc-total-log", inputs->malloc_log_bytes },
		{ "mmap-total-log", inputs->mmap_log_bytes },
		{ "other-total-log", inputs->other_log_bytes },
		{ "tc-total-record", committed(stats->profiled_malloc) },
		{ "mmap-total-record", committed(stats->profiled_mmap) },
		{ "mmap-total-record-vm", reserved(stats->profiled_mmap) },
		{ "tc-no-log", committed(stats->profiled_malloc) - inputs->malloc_log_bytes },
		{ "mmap-no-log", committed(stats->profiled_mmap) - inputs->mmap_log_bytes },
		{ "tc-total", inputs->allocator_bytes },
		{ "tc-unused", inputs->allocator_bytes - committed(stats->profiled_malloc) },
		{ "total-vm", reserved(stats->total) },
		{ "anonymous-vm", reserved(by_class[MAPPING_ANONYMOUS]) },
		{ "other-vm", reserved(by_class[MAPPING_OTHER]) },
		{ "filemapped", committed(by_class[MAPPING_FILE_EXEC]) +
					committed(by_class[MAPPING_FILE_NONEXEC]) },
		{ "filemapped-vm", reserved(by_class[MAPPING_FILE_EXEC]) +
					   reserved(by_class[MAPPING_FILE_NONEXEC]) },
		{ "mustbezero", unexplained(stats) },
		{ "total-exclude-profiler", committed(stats->total) - inputs->profiler_bytes },
		{ "FROM_HERE_FOR_TOTAL", 0 },
		{ "UNTIL_HERE_FOR_TOTAL", 0 },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		if (g_str_equal(name, values[i].name)) {
			*size_bytes = values[i].size_bytes;
			return true;
		}
	}
	const extent *row = find_stats_row(inputs, name);
	if (row)
		*size_bytes = committed(*row);
	return row != NULL;
}

unsigned reserved_time_unit(const char *name)
{
	return g_str_equal(name, "second")   ? 1
	       : g_str_equal(name, "minute") ? 60
	       : g_str_equal(name, "hour")   ? 3600
					     : 0;
}
