/*
 * A context is a path of nested spans and tasks, such as request/parse. This interns each as a
 * small number, and keeps the statistics of all the spans that had it. Any thread may call any
 * function.
 */
#pragma once

#include "capture/sys/output.h"
#include "runtime/core/runtime.h"

enum {
	CONTEXT_LIMIT =
		1 << 14, /* After this many contexts, every new path counts as "[others]". */
	CONTEXT_DEPTH_LIMIT = 64 /* At this depth, a new name replaces the innermost. */
};

/*
 * Returns the context for a name inside parent. Contexts count from 1. A parent of 0 means outside
 * any span, and a result of 0 that memory ran out.
 */
uint32_t context_of(uint32_t parent, const char *name, bool is_task);

/* Returns the length of a context's path. Unless path is NULL, it writes it there, unterminated. */
size_t context_write_path(uint32_t context, char *path);

/* What was measured of a span or a task that has ended. Times are nanoseconds. */
typedef struct {
	uint64_t duration, waiting;
	int64_t retained_bytes;
	uint64_t peak_rss_bytes;
	uint64_t peak_heap_bytes; /* Above its start. */
} span_outcome;

/* Adds a span or a task that has ended to its context's statistics. */
void context_count(uint32_t context, const span_outcome *outcome);

/* Adds one wait of a task, for the cause with this label, to its context's statistics. */
void context_count_wait(uint32_t context, uint32_t cause_label, uint64_t duration);

/* Zeroes all statistics. The contexts keep their numbers. */
void contexts_reset(void);

/* Returns the highest context so far. */
uint32_t contexts_last(void);

/* Writes the lines of a .names file for the contexts from first to last. */
void contexts_write_names(output *out, uint32_t first, uint32_t last);

/* Writes a dump's SPANS and WAITS sections for the contexts up to last; nothing if last is 0. */
void contexts_write_statistics(output *out, uint32_t last);
