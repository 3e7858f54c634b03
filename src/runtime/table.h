/* Records that are numbered from 1, never move and are never freed. Adding one takes no lock. */
#pragma once

#include "runtime/runtime.h"

enum {
	TABLE_CHUNK_BITS = 12,
	TABLE_CHUNK_MASK = (1 << TABLE_CHUNK_BITS) - 1,
	TABLE_LIMIT = 1 << 24
};

typedef struct {
	char *_Atomic chunks[TABLE_LIMIT >> TABLE_CHUNK_BITS];
	_Atomic uint32_t last;
} table;

/* The number of a new, zeroed record; 0 without memory or past TABLE_LIMIT. */
uint32_t table_add(table *records, size_t record_bytes);

static inline void *table_at(table *records, uint32_t number, size_t record_bytes)
{
	char *chunk = atomic_load_explicit(&records->chunks[number >> TABLE_CHUNK_BITS],
					   memory_order_relaxed);
	return chunk + (number & TABLE_CHUNK_MASK) * record_bytes;
}

/* Records up to this one can be read, though the newest may still be zero. */
static inline uint32_t table_last(table *records)
{
	return LOAD(records->last);
}

/* Fills an empty pointer with zeroed memory, unless another thread does. NULL without memory. */
void *fill_once(void *_Atomic *pointer, size_t size_bytes);
