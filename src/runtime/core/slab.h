/* A free list of records of one size, for any thread. Their memory comes from the arena. */
#pragma once

#include "runtime/core/runtime.h"

/* A zeroed slab is empty. The first word of each spare record points to the next. */
typedef struct {
	void *spare;
} slab;

/* Returns a record with leftover content, or NULL if memory ran out. */
void *slab_take(slab *records, size_t record_bytes);

/* Keeps a record for reuse. It stays readable, and only its first word is overwritten. */
void slab_give(slab *records, void *record);
