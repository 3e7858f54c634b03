/* Collects the spans, tasks and checkpoints that a program marked through dmprof.h. */
#pragma once

#include "run/events.h"
#include "run/run.h"

/* The statistics of one context's spans or tasks. */
typedef struct {
	char *name; /* The context's path. */
	bool is_task;
	const dump_span *span; /* All zeros for a task that has waited, but never ended. */
	GPtrArray *waits;      /* Of dump_wait, the longest first. */
} phase;

typedef struct {
	const event_checkpoint *event;
	uint64_t call; /* How many checkpoints so far, with this one, were labelled start. */
	/* Since the checkpoint before; 0 for the first. */
	int64_t heap_change_bytes, rss_change_bytes;
} phase_checkpoint;

typedef struct {
	const run *run;
	dump *dump;
	events *events;
	GPtrArray *rows;     /* Of phase, the longest total time first. */
	GArray *checkpoints; /* Of phase_checkpoint: all of the run's, in order. */
	/* How many events the whole run left out of its .events file. */
	uint64_t dropped_slices, dropped_checkpoints;
} phases;

/* Reads the spans of the run's chosen dump, and all its checkpoints. The result borrows the run. */
phases *phases_read(const run *files, GError **error);
void phases_free(phases *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(phases, phases_free)
