/* The steps of a snapshot that are the same for a live process and for a core file. */
#pragma once

#include "capture/go/heap.h"
#include "heap/heap.h"

typedef struct {
	const address_space *space;
	const dump_facts *facts;
	const heap_survey *heap; /* Or NULL. */
	const char *core,
		*name; /* The core's path and its process's name; NULL for a live process. */
	const go_heap *go;
} snapshot;

/* Returns the process's allocator, as META has it. */
const char *snapshot_allocator(const address_space *space);

/* Warns of a survey's trouble, if it has any, and gives it to the space for the dump. */
void snapshot_warn(const heap_survey *survey, address_space *space, const char *name);

/* Surveys the heap of a live process, and writes nothing. folder is as for live_image_take(). */
heap_survey *snapshot_survey_process(pid_t pid, const heap_hints *hints, uint64_t max_pause,
				     const char *folder, GError **error);

/* Writes the next dump of the process's run in a folder, and returns its path. */
char *snapshot_write(const snapshot *taken, const char *folder, GError **error);
