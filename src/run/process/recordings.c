#include "run/process/recordings.h"

/* Returns the META of the process's last dump, or NULL unless it was read and dmprof wrote it. */
static const dump_meta *last_meta(const process *found)
{
	const dump_meta *meta = found->dumps->len ? process_last_meta(found) : NULL;
	return meta && meta->format ? meta : NULL;
}

/* Returns the Unix time at which a process image began, or 0 if that is not known. */
static double process_start_seconds(const process *found)
{
	const dump_meta *meta = last_meta(found);
	if (found->status.started_seconds > 0 || !meta)
		return found->status.started_seconds;
	return MAX(meta->time_seconds - meta->age_seconds, 0);
}

/* Tells whether the folder holds the process's parent, or an image that it had before an exec. */
static bool has_origin_in(const GPtrArray *all, const process *found)
{
	const dump_meta *meta = last_meta(found);
	uint64_t parent_pid = meta ? meta->parent_pid : found->status.parent_pid;
	for (size_t i = 0; i < all->len; i++) {
		const process *other = all->pdata[i];
		if (other != found &&
		    (other->pid == parent_pid ||
		     (other->pid == found->pid && other->status.ending == ENDING_EXEC)))
			return true;
	}
	return false;
}

/* A process is a new recording if nothing in the folder could have started it. */
static bool begins_later_recording(const GPtrArray *all, const process *earlier,
				   const process *later)
{
	const dump_meta *meta = last_meta(earlier);
	return meta && earlier->status.ending != ENDING_RUNNING &&
	       process_start_seconds(later) > meta->time_seconds && !has_origin_in(all, later);
}

const process *recordings_find_newer(const choice *made)
{
	const GPtrArray *all = made->folder.processes;
	const process *newest = NULL;
	for (size_t i = 0; i < all->len; i++) {
		const process *other = all->pdata[i];
		if (process_start_seconds(other) > process_start_seconds(newest ?: made->process) &&
		    begins_later_recording(all, made->process, other))
			newest = other;
	}
	return newest;
}
