/* What a program said of itself through dmprof.h: its spans, tasks and checkpoints. */
#pragma once

#include "run/events.h"
#include "run/run.h"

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
	/* Of the whole run too. */
	uint64_t dropped_slices, dropped_checkpoints;
} phases;

/* The spans are those of the run's chosen dump. Borrows the run. */
phases *phases_read(const run *files, GError **error);
void phases_free(phases *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(phases, phases_free)
