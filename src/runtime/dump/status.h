/*
 * The run's .status file, which says whether the process still runs, how it ended, and the highest
 * RSS that was seen. It is small and is rewritten in place through a mapping, so it needs no
 * descriptor and no room on the disk. The mapping also holds a lock on the file, which the kernel
 * drops however the process ends. Only the thread that dumps may call these.
 */
#pragma once

#include "capture/proc/cgroup.h"
#include "capture/write/run_files.h"
#include "runtime/core/requests.h"

/* Finds the process's memory cgroup. Call it once, from the constructor. */
void status_start(void);

/* Returns that group. Its limit is 0 if it has none. */
const cgroup *status_cgroup(void);

/*
 * Once a second, finds the group again, and rewrites the file to show how long the process has
 * lived.
 */
void status_tick(void);

/*
 * Whether the disk has room for the file. Of all the folder's processes that find none, the first
 * may still make one, so that the run does not look complete.
 */
bool status_may_be_created(int folder);

/*
 * Creates the file, and so reserves the run's prefix. Returns an error number, or 0. If the file
 * could be made but not filled, it is left empty, which readers take for a recording that stopped.
 */
int status_create(run_files *files, const char *program);

/* Whether status_create() has succeeded. */
bool status_exists(void);

/* Lets go of the file, which then no longer changes. */
void status_close(void);

/* Removes the file, for a process that turns out to need no run. */
void status_remove(run_files *files);

/* Writes how the run ends. number and cause are as in a request. */
void status_set_ending(run_ending ending, uint32_t number, const char *cause);

/* Notes the program's RSS, and rewrites the file if that is the highest yet. */
void status_note_rss(uint64_t program_bytes);

/* Creates a file that says that another process could not be recorded, and why. */
void status_create_stopped(int folder, const char *program, pid_t pid, pid_t parent,
			   const char *cause);

void status_after_fork(void);
