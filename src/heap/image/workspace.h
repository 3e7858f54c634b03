/*
 * The memory for a copy of a heap and for the tables of its graph. The command may share a cgroup
 * or a machine with a process that has nearly filled it, so it takes at most half of what is free.
 * Beyond that, tables are kept in a file that has no name, and their pages are given back as the
 * work goes on. None of this memory goes into a core file of the command's.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct workspace workspace;

/* folder is tried for the file after the usual temporary folders. It may be NULL. */
workspace *workspace_new(const char *folder);
void workspace_free(workspace *room);

/* Returns zeroed memory, or NULL if there is room neither in memory nor on a disk. */
void *workspace_take(workspace *room, size_t size_bytes);

/* Likewise for a copy of a process's memory, with its pages in place. NULL if it would not fit. */
void *workspace_take_copy(workspace *room, size_t size_bytes);

/* Counts memory that is taken by other means against the allowance. False if it would not fit. */
bool workspace_reserve(workspace *room, uint64_t size_bytes);

/* Frees what was taken, before the whole workspace is. memory may be NULL. */
void workspace_give(workspace *room, void *memory);

/* Any loop that goes through the tables calls this at least once for each few pages. */
void workspace_step(workspace *room);
