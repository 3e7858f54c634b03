/*
 * The meter measures one stretch of a program, such as a test: the most that the blocks and
 * anonymous mappings which were made in it held at once, and each bucket's share of that. It needs
 * no dump.
 * A mapping counts by its resident pages, which are read when a large one is unmapped and at the
 * end.
 *
 * A release counts only against what its bucket has gained since the start, so freeing older memory
 * does not hide new. That is exact where the stretch is a span of its own, which has new buckets.
 */
#pragma once

#include "runtime/track/recorder.h"

/* Starts afresh. Unless only_thread is NULL, it counts what the thread with that state makes. */
void meter_start(const void *only_thread);

/* Stops counting, and returns the peak. The rows stay until the next start, or a detach. */
uint64_t meter_stop(void);

typedef struct {
	uint64_t peak_bytes, left_bytes; /* What the bucket held at the peak, and at the end. */
	uint32_t bucket;
} meter_row;

/* Returns the next row that is not empty, after a bucket's or from 0. At the end, bucket is 0. */
meter_row meter_row_after(uint32_t bucket);

static ALWAYS_INLINE bool meter_is_on(void)
{
	return UNLIKELY(LOAD(recorder.is_metered));
}

/* Call these while the meter is on, from inside the runtime. */
void meter_add(uint32_t bucket, uint64_t size_bytes);
void meter_subtract(uint32_t bucket, uint64_t size_bytes);
void meter_empty(uint32_t bucket);

/* Whether anything has been added to a bucket since the start, if only 0 bytes. */
bool meter_has(uint32_t bucket);
