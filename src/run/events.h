/* A run's checkpoints and slices, from its .events file. */
#pragma once

#include "run/run.h"

typedef struct {
	uint64_t time_nanoseconds, heap_bytes, rss_bytes, extra;
	const char *label;
} event_checkpoint;

typedef struct {
	uint64_t thread_id, begin_nanoseconds, end_nanoseconds;
	/* While a run is recorded, this can be newer than the names that were read. */
	uint64_t context;
} event_slice;

typedef struct {
	GArray *checkpoints, *slices; /* Of the types above, in the file's order. */
	GStringChunk *strings;
} events;

/* Until the run has ended, a last line with no line break is not yet whole. */
events *events_parse(cursor at, bool has_ended, GError **error);

/* A run without an .events file has no events. */
events *events_load(const run *files, GError **error);

void events_free(events *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(events, events_free)
