/*
 * Puts a run's files in its folder. Each is written under a hidden name and renamed when whole, is
 * readable by its owner only, and never replaces a file or follows a link of someone else's making.
 * Unless it says otherwise, a function returns an error number, or 0. One thread may write at a
 * time.
 */
#pragma once

#include "capture/space/address_space.h"
#include "capture/sys/output.h"

enum {
	RUN_NAME_BYTES = 128,
	RUN_FILE_BYTES = RUN_NAME_BYTES + 64
};

/* The caller sets folder and run_id, and zeroes the rest. */
typedef struct {
	int folder;
	uint64_t run_id;
	char prefix[RUN_NAME_BYTES + 32]; /* NAME.PID; empty until it is reserved. */
	output out;                       /* The file being written. */
	uint64_t earlier_bytes;           /* What that file had before. */
} run_files;

/*
 * Opens a folder for runs, and makes it and its parents if need be. Returns its descriptor, or a
 * negative error number: -ELOOP if the path holds a link that is neither ours nor root's.
 */
int run_folder_open(const char *path);

/* Like run_folder_open(), but makes nothing, since after a chroot the path leads somewhere else. */
int run_folder_reopen(const char *path);

/* Checks that the caller may create files in the folder. */
int run_folder_check(int folder);

/*
 * Whether so much can be written and still leave the last part of the disk to others: a tenth of
 * it, and at most 256 MiB. The functions below fail with ENOSPC where a file would not fit so.
 */
bool run_folder_has_room(int folder, uint64_t size_bytes);

/*
 * Takes the first free prefix of NAME.PID, NAME-2.PID and so on, by naming the file that was begun
 * PREFIX.EXTENSION. That is "status" or "maps".
 */
int run_files_reserve(run_files *files, const char *program, pid_t pid, const char *extension);

/* Removes PREFIX.EXTENSION. */
void run_files_remove(const run_files *files, const char *extension);

/* Moves the run's files to another folder, and gives them to its owner. It passes over errors. */
void run_files_move(run_files *files, uint32_t dump_count, int folder, uid_t owner);

/* Writes the .maps file, in place of any earlier one. */
int run_files_update_maps(run_files *files, const address_space *space);

/* Each function writes the body of one of a dump's files, in this order. Only heap is required. */
typedef struct {
	void (*stacks)(output *out);
	void (*buckets)(output *out, const void *data);
	void (*names)(output *out, const void *data);
	void (*heap)(output *out, const void *data);
	const void *data;
} dump_writers;

/*
 * Writes the four files of the dump with this number, each with its fixed first and last lines. The
 * .heap file comes last, and gets the given time. After an error, none of the four is left.
 */
int run_files_write_dump(run_files *files, uint32_t number, const dump_writers *writers,
			 uint64_t unix_milliseconds);

/* Starts a file under its hidden name. Any error is returned when the file is published. */
output *run_files_begin(run_files *files);

/*
 * Closes the file that was begun and names it PREFIX.NUMBER.EXTENSION, or PREFIX.EXTENSION if
 * number is 0. A time other than 0 becomes its modification time.
 */
int run_files_publish(run_files *files, uint32_t number, const char *extension,
		      uint64_t unix_milliseconds);

/* Opens PREFIX.EXTENSION to append to it. run_files_finish() closes it, and returns any error. */
output *run_files_append(run_files *files, const char *extension);
int run_files_finish(run_files *files);

/* Sets name to what run_files_publish() calls the file with this number and extension. */
void run_files_name(const run_files *files, uint32_t number, const char *extension,
		    char name[RUN_FILE_BYTES]);
