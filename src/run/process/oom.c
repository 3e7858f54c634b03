#include "run/process/oom.h"

#include "base/files.h"

#include <unistd.h>

#define COUNT_KEY "oom_kill"

enum {
	/* The status is up to a second old when a process is killed, so this is well below 100. */
	NEAR_LIMIT_PERCENT = 75,
};

/* The kernel's files give no true size, so they are read with one call. */
static bool read_count(const char *named_by, const char *path, uint64_t *count)
{
	int descriptor = file_open_named(named_by, NULL, path);
	if (descriptor < 0)
		return false;
	char text[1024];
	ssize_t length = read(descriptor, text, sizeof(text));
	close(descriptor);
	cursor at = cursor_over_memory(path, text, MAX(length, 0));
	while (cursor_next_line(&at))
		if (slice_is(cursor_word(&at), COUNT_KEY))
			return cursor_read_decimal(&at, "a count", count, NULL);
	return false;
}

static bool read_live_count(const process *found, uint64_t *count)
{
	const process_status *status = &found->status;
	const char *path = status->oom_events;
	/* A count that has fallen is that of a new cgroup with the same name. */
	return path &&
	       (g_str_has_suffix(path, "/memory.events") ||
		g_str_has_suffix(path, "/memory.oom_control")) &&
	       status_is_of_this_boot(status) && read_count(found->prefix, path, count) &&
	       *count >= status->oom_kills;
}

static char *saved_path(const process *found)
{
	return g_strconcat(found->prefix, ".oom", NULL);
}

static bool may_be_killed(const process_status *status)
{
	return status->ending == ENDING_KILLED || status->ending == ENDING_UNSEEN;
}

static bool was_killed_near_limit(const process_status *status)
{
	return may_be_killed(status) && status->cgroup_limit_bytes > 0 &&
	       MAX(status->cgroup_current_bytes, status->highest_rss_bytes) >=
		       status->cgroup_limit_bytes / 100 * NEAR_LIMIT_PERCENT;
}

/* Counts the processes, this one included, that the kills since its start would have to explain. */
static uint64_t count_suspects(const GPtrArray *processes, const process_status *status)
{
	uint64_t count = 0;
	for (size_t i = 0; i < processes->len; i++) {
		const process_status *other = &((const process *)processes->pdata[i])->status;
		count += was_killed_near_limit(other) && other->oom_kills >= status->oom_kills &&
			 g_strcmp0(other->oom_events, status->oom_events) == 0;
	}
	return count;
}

static oom_verdict judge(const GPtrArray *processes, const process *found)
{
	const process_status *status = &found->status;
	if (!was_killed_near_limit(status))
		return OOM_NO;
	g_autofree char *path = saved_path(found);
	uint64_t count;
	if (!read_count(NULL, path, &count) && !read_live_count(found, &count))
		return OOM_PROBABLE;
	if (count <= status->oom_kills)
		return OOM_NO;
	return count - status->oom_kills >= count_suspects(processes, status) ? OOM_CERTAIN
									      : OOM_PROBABLE;
}

void oom_judge(const GPtrArray *processes)
{
	for (size_t i = 0; i < processes->len; i++) {
		process *found = processes->pdata[i];
		found->status.oom = judge(processes, found);
		if (found->status.oom != OOM_NO)
			found->status.ending = ENDING_KILLED;
	}
}

void oom_save_counts(const GPtrArray *processes)
{
	for (size_t i = 0; i < processes->len; i++) {
		const process *found = processes->pdata[i];
		g_autofree char *path = saved_path(found);
		uint64_t count;
		if (!may_be_killed(&found->status) || read_count(NULL, path, &count) ||
		    !read_live_count(found, &count))
			continue;
		g_autofree char *text =
			g_strdup_printf(COUNT_KEY " %" G_GUINT64_FORMAT "\n", count);
		g_autoptr(GError) cause = NULL;
		if (!file_replace(path, text, strlen(text), &cause))
			g_warning(
				"%s; once the cgroup is gone, the run cannot show whether the OOM killer took %s",
				cause->message, found->label);
	}
}
