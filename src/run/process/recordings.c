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

static bool is_of_other_recording(const choice *made, const process *later)
{
	const process_status *chosen = &made->process->status;
	if (chosen->recording && later->status.recording)
		return !g_str_equal(chosen->recording, later->status.recording);

	/*
	 * Without ids, a process is a new recording if nothing in the folder could have started it.
	 */
	const dump_meta *meta = last_meta(made->process);
	return meta && chosen->ending != ENDING_RUNNING &&
	       process_start_seconds(later) > meta->time_seconds &&
	       ((later->status.recording && !chosen->has_file) ||
		!has_origin_in(made->folder.processes, later));
}

/*
 * A recording began when its first process did. Another that overlaps it may start children later.
 */
static double recording_start_seconds(const GPtrArray *all, const process *member)
{
	double seconds = process_start_seconds(member);
	for (size_t i = 0; member->status.recording && i < all->len; i++) {
		const process *other = all->pdata[i];
		if (g_strcmp0(other->status.recording, member->status.recording) == 0)
			seconds = MIN(seconds, process_start_seconds(other));
	}
	return seconds;
}

const process *recordings_find_newer(const choice *made)
{
	const GPtrArray *all = made->folder.processes;
	const process *newest = NULL;
	double newest_seconds = recording_start_seconds(all, made->process);
	for (size_t i = 0; i < all->len; i++) {
		const process *other = all->pdata[i];
		if (newest && newest->status.recording &&
		    g_strcmp0(other->status.recording, newest->status.recording) == 0) {
			if (other->highest_footprint_bytes > newest->highest_footprint_bytes)
				newest = other;
		} else if (process_start_seconds(other) > newest_seconds &&
			   is_of_other_recording(made, other) &&
			   recording_start_seconds(all, other) > newest_seconds) {
			newest = other;
			newest_seconds = recording_start_seconds(all, other);
		}
	}
	return newest;
}
