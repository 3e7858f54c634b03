/* Reads a run's .events file, which holds what the program marked through dmprof.h. */
#pragma once

#include "run/run.h"

/* The heap's size and the RSS at one call of dmprof_checkpoint. */
typedef struct {
	uint64_t time_nanoseconds, heap_bytes, rss_bytes, extra;
	const char *label;
} event_checkpoint;

/* One span, or one stretch of a task's running, on one thread. */
typedef struct {
	uint64_t thread_id, begin_nanoseconds, end_nanoseconds;
	/* A context's id. In a live run, it may be newer than the names that were read. */
	uint64_t context;
} event_slice;

typedef struct {
	GArray *checkpoints, *slices; /* Of the types above, in the file's order. */
	GStringChunk *strings;
} events;

/*
 * Parses an .events file. Unless has_ended, a last line with no line break is skipped, because it
 * may still be being written.
 */
events *events_parse(cursor at, bool has_ended, GError **error);

/* Reads the run's .events file. If the run has none, the result is empty. */
events *events_load(const run *files, GError **error);

void events_free(events *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(events, events_free)
