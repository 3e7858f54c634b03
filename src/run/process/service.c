#include "run/process/service.h"

enum {
	PEAK_TOLERANCE_DIVISOR = 50,
};

static void add_sizes(dump_meta *sum, const moment_part *part)
{
	static const size_t summed[] = {
		offsetof(dump_meta, total_bytes),
		offsetof(dump_meta, profiler_bytes),
		offsetof(dump_meta, heap_bytes),
		offsetof(dump_meta, rss_bytes),
		offsetof(dump_meta, swap_bytes),
		offsetof(dump_meta, pss_bytes),
		offsetof(dump_meta, profiler_private_bytes),
		offsetof(dump_meta, profiler_proportional_bytes),
		offsetof(dump_meta, pages.huge_bytes),
		offsetof(dump_meta, pages.lazy_free_bytes),
		offsetof(dump_meta, pages.locked_bytes),
		offsetof(dump_meta, mapped_again_bytes),
		offsetof(dump_meta, page_table_bytes),
		offsetof(dump_meta, socket_bytes),
		offsetof(dump_meta, thread_top_bytes),
		offsetof(dump_meta, empty_pool_bytes),
		offsetof(dump_meta, heap_free.hole_bytes),
	};
	const dump_meta *meta = &part->file->meta;
	for (size_t i = 0; i < G_N_ELEMENTS(summed); i++)
		timeline_add((uint64_t *)((char *)sum + summed[i]),
			     *(const uint64_t *)((const char *)meta + summed[i]));
	timeline_add(&sum->private_bytes, dump_meta_total(meta, VALUE_PRIVATE));
	timeline_add(&sum->proportional_bytes,
		     dump_meta_total(meta, VALUE_PROPORTIONAL) - part->overlap_bytes);
	sum->pss_bytes -= MIN(part->overlap_bytes, sum->pss_bytes);
	/* Children inherit open files, so a sum would count one file many times. */
	sum->unmapped_shared_bytes = MAX(sum->unmapped_shared_bytes, meta->unmapped_shared_bytes);
	sum->cpu_seconds += meta->cpu_seconds;
	sum->graph = MAX(sum->graph, meta->graph);
	sum->is_collector_off |= meta->is_collector_off;
	sum->closed_interpreter_count =
		MAX(sum->closed_interpreter_count, meta->closed_interpreter_count);
	sum->is_attached |= meta->is_attached;
	sum->unrecorded_seconds = MAX(sum->unrecorded_seconds, meta->unrecorded_seconds);
	sum->lacks_thread |= meta->lacks_thread;
	sum->sample_bytes = MAX(sum->sample_bytes, meta->sample_bytes);
}

/* Keeps the earlier of two ages, of which 0 is none. The member began at start_seconds. */
static void merge_since(double *sum_seconds, double seconds, double start_seconds)
{
	if (seconds > 0 && (*sum_seconds == 0 || start_seconds + seconds < *sum_seconds))
		*sum_seconds = start_seconds + seconds;
}

static dump_coverage merge_coverage(dump_coverage left, dump_coverage right)
{
	return left == COVERAGE_UNSTATED || left == right ? right
							  : MIN(MAX(left, right), COVERAGE_PARTIAL);
}

static free_search merge_free_search(free_search left, free_search right)
{
	return left == FREE_SEARCH_PART || right == FREE_SEARCH_PART ? FREE_SEARCH_PART
								     : MIN(left, right);
}

static dump_meta sum_moment(const timeline *line, const moment *when, const process *root)
{
	const dump_meta *any = &moment_part_at(when, 0)->file->meta;
	bool is_snapshot = g_strcmp0(any->reason, "snapshot") == 0;
	dump_meta sum = {
		.format = FORMAT_VERSION,
		.time_seconds = any->time_seconds - timeline_clock(line, any) + when->clock_seconds,
		.has_time = true,
		.age_seconds = MAX(when->clock_seconds - line->start_seconds, 0),
		.reason = g_strdup(is_snapshot      ? "snapshot"
				   : when->is_round ? "time"
						    : "peak"),
		.command_line = g_strdup(process_peak(root)->meta.command_line),
		.allocator = g_strdup(any->allocator),
		.pid = root->pid,
		.page_size_bytes = any->page_size_bytes,
		.has_sharing = line->has_sharing,
		.heap_free.reach = FREE_SEARCH_ALL,
	};
	double cgroup_distance = G_MAXDOUBLE;
	for (size_t i = 0; i < when->parts->len; i++) {
		const moment_part *part = moment_part_at(when, i);
		const process *member = line->members->pdata[part->member];
		const dump_meta *meta = &part->file->meta;
		add_sizes(&sum, part);
		sum.coverage = merge_coverage(sum.coverage, meta->coverage);
		double start_seconds = MAX(
			timeline_clock(line, meta) - meta->age_seconds - line->start_seconds, 0);
		merge_since(&sum.short_stacks_since_seconds, meta->short_stacks_since_seconds,
			    start_seconds);
		merge_since(&sum.sampled_since_seconds, meta->sampled_since_seconds, start_seconds);
		sum.was_near_limit |= meta->was_near_limit;
		sum.heap_free.reach = merge_free_search(sum.heap_free.reach, meta->heap_free.reach);
		if (g_strcmp0(sum.allocator, meta->allocator) != 0)
			g_clear_pointer(&sum.allocator, g_free);
		if (meta->trouble && !sum.trouble)
			sum.trouble = g_strdup_printf("in %s, %s", member->label, meta->trouble);
		double distance = ABS(timeline_clock(line, meta) - when->clock_seconds);
		if (meta->cgroup.current_bytes > 0 && distance < cgroup_distance) {
			sum.cgroup = meta->cgroup;
			cgroup_distance = distance;
		}
	}
	return sum;
}

/* Returns the member that began first, or among snapshots the one with the lowest pid. */
static const process *find_root(const timeline *line)
{
	const process *root = line->members->pdata[0];
	for (size_t i = 1; i < line->members->len; i++) {
		const process *other = line->members->pdata[i];
		if (other->status.started_seconds < root->status.started_seconds)
			root = other;
	}
	return root;
}

/* A service runs while any process does. After that it ended as its first process did. */
static void set_ending(process_status *status, const timeline *line, const process *root)
{
	const process_status *last = &root->status;
	for (size_t i = 0; i < line->members->len && last->ending != ENDING_RUNNING; i++) {
		const process *other = line->members->pdata[i];
		if (other->status.ending == ENDING_RUNNING ||
		    (other->pid == root->pid && last->ending == ENDING_EXEC))
			last = &other->status;
	}
	*status = (process_status){ .ending = last->ending,
				    .signal_number = last->signal_number,
				    .lacks_last_dump = last->lacks_last_dump,
				    .has_wait_status = last->has_wait_status,
				    .exit_status = last->exit_status,
				    .cause = g_strdup(last->cause),
				    .oom = last->oom };
}

static size_t find_peak(const service *all)
{
	value_id value = all->line->has_sharing ? VALUE_PROPORTIONAL : VALUE_RESIDENT;
	const process_dump *files = process_dump_at(all->whole, 0);
	size_t peak = 0, count = all->whole->dumps->len;
	for (size_t i = 1; i < count; i++)
		if (dump_meta_footprint(&files[i].meta, value) >
		    dump_meta_footprint(&files[peak].meta, value))
			peak = i;
	uint64_t least_bytes = dump_meta_footprint(&files[peak].meta, value);
	least_bytes -= least_bytes / PEAK_TOLERANCE_DIVISOR;
	for (size_t i = 0; i < count; i++)
		if (dump_meta_footprint(&files[i].meta, value) >= least_bytes &&
		    files[i].meta.heap_bytes > files[peak].meta.heap_bytes)
			peak = i;
	return peak;
}

service *service_new(const char *folder, const GPtrArray *processes)
{
	g_autoptr(timeline) line = timeline_new(processes);
	if (line->moments->len == 0)
		return NULL;
	g_autofree char *folder_part = g_build_filename(folder, "/", NULL);
	process *whole = process_new(folder_part, (slice){ SERVICE_LABEL, strlen(SERVICE_LABEL) });
	const process *root = find_root(line);
	whole->pid = root->pid;
	set_ending(&whole->status, line, root);
	for (size_t i = 0; i < line->moments->len; i++) {
		process_dump file = {
			.number = i + 1,
			.path = g_strdup_printf("%s (all processes, moment %zu)", folder, i + 1),
			.meta = sum_moment(line, timeline_moment(line, i), root),
		};
		g_array_append_val(whole->dumps, file);
	}
	service *all = g_new(service, 1);
	*all = (service){ g_steal_pointer(&line), whole };
	whole->peak_index = find_peak(all);
	return all;
}

void service_free(service *all)
{
	timeline_free(all->line);
	process_free(all->whole);
	g_free(all);
}

dump *service_make_dump(const service *all, size_t index)
{
	const process_dump *file = process_dump_at(all->whole, index);
	dump *made = dump_new(file->path);
	made->meta = file->meta;
	made->meta.reason = g_strdup(file->meta.reason);
	made->meta.command_line = g_strdup(file->meta.command_line);
	made->meta.allocator = g_strdup(file->meta.allocator);
	made->meta.trouble = g_strdup(file->meta.trouble);
	made->stats.total.resident_bytes = file->meta.total_bytes;
	made->has_regions = true;
	return made;
}

bool service_is_among(const GPtrArray *processes)
{
	g_autoptr(GPtrArray) dumped = g_ptr_array_new();
	for (size_t i = 0; processes->len > 1 && i < processes->len; i++) {
		process *one = processes->pdata[i];
		if (one->dumps->len == 0)
			continue;
		process_read_heads(one);
		g_ptr_array_add(dumped, one);
	}
	g_autoptr(timeline) line = timeline_new(dumped);
	for (size_t i = 0; line->has_sharing && i < line->moments->len; i++)
		if (timeline_moment(line, i)->parts->len > 1)
			return true;
	return false;
}

bool service_is_in_folder(const char *path)
{
	g_auto(process_list) list = { 0 };
	return g_file_test(path, G_FILE_TEST_IS_DIR) && process_list_folder(&list, path, NULL) &&
	       service_is_among(list.processes);
}
