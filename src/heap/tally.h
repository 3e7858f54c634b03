/* Adds a graph's blocks up by bucket, type and path, and writes the sums as HEAP_GRAPH. */
#pragma once

#include "capture/write/dump_text.h"
#include "heap/graph/state.h"

typedef struct {
	uint32_t bucket;
	type_id type;
	path_id path;
	uint64_t size_bytes, resident_bytes, blocks, duplicate_bytes, unused_bytes;
} tally_row;

typedef struct {
	GArray *rows;
	bucket_row all; /* Every block, as a row of STACKTRACES with no stack. */
	uint64_t lost_bytes;
} heap_tally;

/*
 * Also gives the arenas to the allocator in the image's address space, and sets its free memory. Of
 * an exact recording, only the recorded blocks count.
 */
heap_tally tally_make(heap_graph *graph, bool takes_samples);

void tally_write(output *out, const heap_graph *graph, const heap_tally *sums);
