/* The paths of spans and tasks, each kept once with the statistics of all that had it. */
#pragma once

#include "capture/sys/output.h"
#include "runtime/runtime.h"

/* Past the first, a new path counts as "[others]"; past the second, a name replaces the last. */
enum {
	CONTEXT_LIMIT = 1 << 14,
	CONTEXT_DEPTH_LIMIT = 64
};

/* Contexts count from 1; 0 is outside any span, and is returned without memory. */
uint32_t context_of(uint32_t parent, const char *name, bool is_task);

/* Writes its name, such as request/parse, with no end mark, unless path is NULL. Returns its
 * length. */
size_t context_write_path(uint32_t context, char *path);

/* A span or a task that has ended. Times are nanoseconds. */
typedef struct {
	uint64_t duration, waiting;
	int64_t retained_bytes;
	uint64_t peak_rss_bytes;
} span_outcome;

void context_count(uint32_t context, const span_outcome *outcome);
void context_count_wait(uint32_t context, uint32_t cause_label, uint64_t duration);
void contexts_reset(void);

uint32_t contexts_last(void);

/* Lines of .names, and the SPANS and WAITS sections, for the contexts up to last. */
void contexts_write_names(output *out, uint32_t first, uint32_t last);
void contexts_write_statistics(output *out, uint32_t last);
