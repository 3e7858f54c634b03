/*
 * Samples RSS while the program uses spans, so that each span can report its highest RSS. Samples
 * are numbered: a span notes the last number when it begins, and later asks for the highest since.
 */
#pragma once

#include "runtime/core/runtime.h"

typedef struct {
	_Atomic uint64_t last;      /* The number of the newest sample. */
	_Atomic uint64_t next_time; /* When the next is due; 0 until the first span begins. */
	/*
	 * Only a sample above all later ones can be an answer, so these fall as their numbers rise.
	 */
	struct {
		uint64_t number, rss_bytes;
	} kept[4096];
	size_t kept_count;
} rss_sample_log;

extern INTERNAL rss_sample_log rss_samples;

/* Takes a sample now, unless the program has never begun a span. */
void rss_samples_take(void);

/* The slow path of rss_samples_tick(). */
void rss_samples_take_if_due(uint64_t now);

/* Call it when a span begins or ends. It takes a sample if none was due for a millisecond. */
static inline void rss_samples_tick(uint64_t now)
{
	if (UNLIKELY(now >= LOAD(rss_samples.next_time)))
		rss_samples_take_if_due(now);
}

/* Returns the highest RSS of the samples after the one with this number, or 0 if there is none. */
uint64_t rss_samples_highest_after(uint64_t number);

/* Makes a sample due at once, since a child's clock starts again from zero. */
void rss_samples_after_fork(void);
