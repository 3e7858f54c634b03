/*
 * Opens binaries that a live process still maps, but that have been deleted or replaced. A JNI
 * library, for one, is often unpacked, loaded and deleted at once.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	char *path; /* Where it was. */
	uint64_t inode;
	int fd; /* -1 if it could not be opened, or is not ELF. */
} deleted_file;

/* Returns an empty array of deleted_file, which closes the files when it is freed. */
GPtrArray *deleted_files_new(void);

/*
 * Adds each deleted binary of a process that files lacks; or with only_path, just those that had
 * that path. It does nothing unless the process is alive and has dmprof's library loaded.
 * named_by is as for file_open_named(): another user's run must name a process of that user's.
 *
 * The kernel lets only root open such a file, unless it is the program itself or the process holds
 * it open. Failing that, a stand-in with the exported symbols is copied from the process's memory.
 */
void deleted_files_add(GPtrArray *files, const char *named_by, uint64_t pid, const char *only_path);
