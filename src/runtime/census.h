/* Lays the live blocks over a survey's resident pages, and makes a row for each bucket. */
#pragma once

#include "capture/dump_text.h"
#include "runtime/shadow.h"

/* A block of a pool and, in the end, a row of POOLS. */
typedef struct {
	uintptr_t start, end;
	uint64_t virtual_bytes, resident_bytes, blocks;
	uint32_t bucket, parent;
	memory_kind kind; /* Of what it was carved from; KIND_COUNT while that is not known. */
} pool_row;

/* Zeroed to begin with, and then used again for each dump. */
typedef struct {
	VECTOR(dump_row) rows;
	VECTOR(pool_row) pools;
	VECTOR(double) variances; /* Of each row, when sampling. */
	shadow_batch batch;
} census;

/* Also marks, in the survey's pieces, the pages that blocks take. Sets view->ran_out if need be. */
void census_take(census *result, survey *view);

/* Its last step. */
void census_carve_pools(census *result, survey *view);
