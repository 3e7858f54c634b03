/* The ranges that the program, or its allocator, mapped through our hooks, and who mapped each. */
#pragma once

#include "capture/survey.h"
#include "runtime/runtime.h"

/* Replaces whatever was known of the range. */
void regions_add(uintptr_t start, size_t size_bytes, bool is_file, const call_site *caller);

/* Call it before the range is unmapped: afterwards another thread may map it. */
void regions_remove(uintptr_t start, size_t size_bytes, uintptr_t caller_pc);

/* Around a call that may unmap the range, and says if it did. Meanwhile no region is added. */
void regions_remove_if(uintptr_t start, size_t size_bytes, bool (*unmaps)(void *data), void *data);

/* The range's pages are about to be dropped, though it stays mapped. */
void regions_release(size_t size_bytes, uintptr_t caller_pc);

typedef struct {
	uintptr_t start, end;
	uint32_t bucket; /* 0 for no region. */
	bool is_file;
} region;

/* The first region that ends after address. */
region regions_after(uintptr_t address);

/* Puts back a region that was removed, or gives one to the profiler. */
void regions_set(region known);

void regions_claim(survey *view);
