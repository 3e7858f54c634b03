/*
 * Puts a run's files in its folder. Each is written under a hidden name and renamed when whole, is
 * readable by its owner only, and never replaces a file or follows a link of someone else's making.
 * Calls return an error number, or 0.
 */
#pragma once

#include "capture/survey.h"
#include "capture/sys/output.h"

enum {
	RUN_NAME_BYTES = 128,
	RUN_FILE_BYTES = RUN_NAME_BYTES + 64
};

typedef struct {
	int folder;
	uint64_t run_id;
	char prefix[RUN_NAME_BYTES + 32]; /* NAME.PID; empty until it is reserved. */
	output out;                       /* The file being written. */
} run_files;

/*
 * Opens a folder for runs, and makes it and its parents if need be. Returns it, or -error: -ELOOP
 * if the path holds a link that is neither ours nor root's.
 */
int run_folder_open(const char *path);

/* The same, but makes nothing: after a chroot, the path leads somewhere else. */
int run_folder_reopen(const char *path);

/* Whether files can be made there. */
int run_folder_check(int folder);

/* Takes the first free prefix of NAME.PID, NAME-2.PID and so on, by writing its .maps file. */
int run_files_reserve(run_files *files, const char *program, pid_t pid, const survey *view);

int run_files_update_maps(run_files *files, const survey *view);

/* Starts a file; write to files->out, then publish it. An error shows when it is published. */
output *run_files_begin(run_files *files);

/* Names it PREFIX.NUMBER.EXTENSION, or PREFIX.EXTENSION for 0. A time of 0 leaves the mtime. */
int run_files_publish(run_files *files, uint32_t number, const char *extension,
		      uint64_t unix_milliseconds);

/* Removes what was published of a dump that could not be finished. */
void run_files_discard(const run_files *files, uint32_t number);

/* Appends to a published file; write to files->out, then finish. */
output *run_files_append(run_files *files, const char *extension);
int run_files_finish(run_files *files);

void run_files_name(const run_files *files, uint32_t number, const char *extension,
		    char name[RUN_FILE_BYTES]);
