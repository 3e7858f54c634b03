#include "run/process/waited.h"

#include "base/files.h"

#include <sys/wait.h>
#include <unistd.h>

#define SAVED_KEY "wait_status"

static char *saved_path(const process *found)
{
	return g_strconcat(found->prefix, ".wait", NULL);
}

static bool read_saved(const process *found, uint64_t *wait_status)
{
	g_autofree char *path = saved_path(found);
	g_autoptr(GBytes) contents = file_read_saved(path);
	if (!contents)
		return false;
	cursor at = cursor_over(path, contents);
	return cursor_next_line(&at) && cursor_accept(&at, SAVED_KEY) &&
	       cursor_read_decimal(&at, "a wait status", wait_status, NULL);
}

/* A folder that was recorded into twice may have a pid twice. The later start is the parent's. */
static bool may_be_parent(const process_status *parent, const process_status *child)
{
	/* An unrecorded program's status has no start. */
	return parent->pid == child->parent_pid &&
	       (status_is_unrecorded(child) || (parent->start_ticks <= child->start_ticks &&
						g_strcmp0(parent->boot_id, child->boot_id) == 0));
}

/* A parent has a status file for each program that it ran, and may have had a child's pid twice. */
static const reaped_child *find_reaped(const GPtrArray *parents, const process_status *child)
{
	uint64_t parent_ticks = 0;
	for (size_t i = 0; i < parents->len; i++) {
		const process_status *parent = &((const process *)parents->pdata[i])->status;
		if (may_be_parent(parent, child))
			parent_ticks = MAX(parent_ticks, parent->start_ticks);
	}
	const reaped_child *first = NULL;
	double first_seconds = G_MAXDOUBLE;
	for (size_t i = 0; i < parents->len; i++) {
		const process_status *parent = &((const process *)parents->pdata[i])->status;
		if (!parent->reaped || !may_be_parent(parent, child) ||
		    parent->start_ticks != parent_ticks)
			continue;
		for (size_t k = 0; k < parent->reaped->len; k++) {
			const reaped_child *noted = &g_array_index(parent->reaped, reaped_child, k);
			double seconds = parent->start_clock_seconds + (double)noted->age_seconds;
			if (noted->pid == child->pid && seconds >= child->start_clock_seconds &&
			    seconds < first_seconds) {
				first = noted;
				first_seconds = seconds;
			}
		}
	}
	return first;
}

/* An exec that passed no hook leaves a status that says "running", as Go's does. */
static bool has_later_image(const GPtrArray *processes, const process_status *status)
{
	for (size_t i = 0; i < processes->len; i++) {
		const process_status *other = &((const process *)processes->pdata[i])->status;
		if (other->pid == status->pid && other->start_ticks == status->start_ticks &&
		    g_strcmp0(other->boot_id, status->boot_id) == 0 &&
		    other->start_clock_seconds > status->start_clock_seconds)
			return true;
	}
	return false;
}

static bool has_unseen_ending(const process_status *status)
{
	return status->lacks_last_dump || status_is_unrecorded(status);
}

void waited_resolve(const GPtrArray *processes, const GPtrArray *parents)
{
	for (size_t i = 0; i < processes->len; i++) {
		process *found = processes->pdata[i];
		bool is_unseen = has_unseen_ending(&found->status);
		if (!is_unseen && found->status.ending != ENDING_EXIT)
			continue;
		const reaped_child *noted = is_unseen ? find_reaped(parents, &found->status) : NULL;
		uint64_t wait_status = noted ? noted->wait_status : 0;
		if (found->status.lacks_last_dump && has_later_image(parents, &found->status))
			found->status.ending = ENDING_EXEC;
		else if (noted || read_saved(found, &wait_status))
			status_take_wait_status(&found->status, wait_status);
	}
}

void waited_save(const GPtrArray *processes, pid_t child, int wait_status)
{
	const process *last = NULL;
	for (size_t i = 0; i < processes->len; i++) {
		const process *found = processes->pdata[i];
		if (found->pid == (uint64_t)child &&
		    found->status.parent_pid == (uint64_t)getpid() &&
		    found->status.ending != ENDING_EXEC &&
		    (!last || found->status.started_seconds > last->status.started_seconds))
			last = found;
	}
	if (!last || last->status.has_wait_status)
		return;
	bool has_failed = last->status.ending == ENDING_EXIT && WIFEXITED(wait_status) &&
			  WEXITSTATUS(wait_status) != 0;
	if (!has_failed && !has_unseen_ending(&last->status))
		return;
	g_autofree char *path = saved_path(last);
	g_autofree char *text = g_strdup_printf(SAVED_KEY " %d\n", wait_status);
	g_autoptr(GError) cause = NULL;
	if (!file_replace(path, text, strlen(text), &cause))
		g_warning("%s; the run will not show how %s ended", cause->message, last->label);
}
