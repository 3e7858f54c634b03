/*
 * Tells whether a run's files have arrived in full. The runtime publishes only whole files, but a
 * folder that is being copied, as from another machine, can hold parts of them in any order.
 */
#pragma once

#include "run/process/process.h"

/*
 * Fails if a side file of this dump ends too soon, or is absent although the dump before has one.
 * It looks only at the end of each file.
 */
bool arrival_check_side_files(const process *found, uint64_t number, GError **error);

/* Files that were absent when they were needed, or whose format does not show that they are cut. */
typedef struct awaited_files awaited_files;

awaited_files *awaited_files_new(void);
void awaited_files_free(awaited_files *awaited);

/* Notes how much of the file at path has been read, which is 0 if it is absent. */
void awaited_files_add(awaited_files *awaited, const char *path, size_t read_bytes);

/* Stops watching a file, if it was watched. */
void awaited_files_remove(awaited_files *awaited, const char *path);

/* Fails if one of the files now holds more than was read. */
bool awaited_files_check(const awaited_files *awaited, GError **error);
