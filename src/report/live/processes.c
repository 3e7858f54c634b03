#include "report/live/processes.h"

#include "base/size.h"
#include "run/process/recordings.h"

#include <unistd.h>

enum {
	/* Equal workers would otherwise take turns. */
	MARGIN_DIVISOR = 4,
};

static bool has_running(const GPtrArray *processes)
{
	for (size_t i = 0; i < processes->len; i++)
		if (((const process *)processes->pdata[i])->status.ending == ENDING_RUNNING)
			return true;
	return false;
}

static bool is_superseded(const choice *made, const process *found)
{
	if (found->status.ending == ENDING_RUNNING)
		return false;
	const GPtrArray *all = made->folder.processes;
	for (size_t i = 0; found->status.ending == ENDING_EXEC && i < all->len; i++) {
		const process *other = all->pdata[i];
		if (other->pid == found->pid && other->status.ending == ENDING_RUNNING)
			return true;
	}
	choice of_found = *made;
	of_found.process = found;
	const process *newer = recordings_find_newer(&of_found);
	return newer && newer->status.ending == ENDING_RUNNING;
}

const process *processes_find_better(const choice *made, const char *wanted)
{
	const GPtrArray *all = made->folder.processes;
	if (made->service || !made->process->is_followed || !has_running(all))
		return NULL;
	const process *best = NULL;
	uint64_t least_bytes = made->process->highest_footprint_bytes;
	least_bytes =
		is_superseded(made, made->process) ? 0 : least_bytes + least_bytes / MARGIN_DIVISOR;
	for (size_t i = 0; i < all->len; i++) {
		const process *other = all->pdata[i];
		if (other->highest_footprint_bytes > least_bytes &&
		    (!wanted || process_matches(other, all, wanted)) &&
		    !is_superseded(made, other)) {
			best = other;
			least_bytes = other->highest_footprint_bytes;
		}
	}
	return best;
}

static double last_dump_seconds(const process *found)
{
	return process_last_meta(found)->time_seconds;
}

const process *processes_find_successor(const choice *made, const char *wanted)
{
	const GPtrArray *all = made->folder.processes;
	const process *latest = made->process;
	for (size_t i = 0; made->process->status.ending != ENDING_RUNNING && i < all->len; i++) {
		const process *other = all->pdata[i];
		if (other->dumps->len > 0 && last_dump_seconds(other) > last_dump_seconds(latest) &&
		    (!wanted || process_matches(other, all, wanted)))
			latest = other;
	}
	return latest == made->process ? NULL : latest;
}

bool processes_may_come(const char *folder)
{
	if (!g_file_test(folder, G_FILE_TEST_IS_DIR) || access(folder, R_OK | X_OK) != 0)
		return false;
	g_auto(process_list) list = { 0 };
	return !process_list_folder(&list, folder, NULL) || has_running(list.processes);
}

char *processes_describe_service(const choice *made)
{
	if (made->service || !made->process->is_followed ||
	    process_count_pids(made->folder.processes) < 2)
		return NULL;
	g_autoptr(timeline) line = timeline_new(made->folder.processes);
	if (line->moments->len == 0 || !line->has_sharing)
		return NULL;
	const moment *last = timeline_moment(line, line->moments->len - 1);
	if (last->parts->len < 2)
		return g_strdup_printf("one of %u processes",
				       process_count_pids(made->folder.processes));
	return g_strdup_printf("all %u processes: %s", last->parts->len,
			       size_format((int64_t)last->total_bytes).text);
}
