/*
 * Says which script lines were waiting while each stack's mappings filled, for the heaps whose
 * blocks are not seen. A dump measures what the mappings gained, and the helper's readings of RSS
 * divide that among the waiters since the last dump. A fall takes from the latest rises first.
 */
#pragma once

#include "capture/write/dump_text.h"

/* The helper calls it whenever it wakes. */
void rises_read_rss(void);

/* Call it before a dump reads which pages are resident, and rises_read_rss() afterwards. */
void rises_begin_dump(void);

/* Brings the rises up to date with the rows of the dump that is being taken. */
void rises_count(const bucket_row *rows, size_t row_count);

/* Calls write_bucket for the bucket of each waiter that has a rise. */
void rises_write_buckets(output *out, void (*write_bucket)(output *out, uint32_t bucket));

/* Writes the RISES section, unless it would be empty. */
void rises_write(output *out);

void rises_after_fork(void);
