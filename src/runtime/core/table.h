/*
 * A growing array of records that are numbered from 1, never move and are never freed. Any thread
 * may add or look up a record without a lock. A zeroed table is empty.
 */
#pragma once

#include "runtime/core/runtime.h"

enum {
	TABLE_CHUNK_BITS = 12,
	TABLE_CHUNK_MASK = (1 << TABLE_CHUNK_BITS) - 1,
	TABLE_LIMIT = 1 << 24
};

typedef struct {
	char *_Atomic chunks[TABLE_LIMIT >> TABLE_CHUNK_BITS];
	_Atomic uint32_t last;
} table;

/* Adds a zeroed record and returns its number; or 0 if memory ran out or the table is full. */
uint32_t table_add(table *records, size_t record_bytes);

/* Returns the record with a number that table_add() gave. record_bytes is the same in all calls. */
static inline void *table_at(table *records, uint32_t number, size_t record_bytes)
{
	char *chunk = atomic_load_explicit(&records->chunks[number >> TABLE_CHUNK_BITS],
					   memory_order_relaxed);
	return chunk + (number & TABLE_CHUNK_MASK) * record_bytes;
}

/* Returns the highest number in use. The newest records may not have been filled in yet. */
static inline uint32_t table_last(table *records)
{
	return LOAD(records->last);
}

/*
 * Returns *pointer, after pointing it at size_bytes of zeroed memory if it was NULL. Threads that
 * race here all get the same memory. Returns NULL if memory ran out.
 */
void *fill_once(void *_Atomic *pointer, size_t size_bytes);

typedef struct {
	void *start;
	size_t size_bytes;
} table_root;

#define TABLE_ROOT_NAMED(variable, line)                                                           \
	static table_root table_root_##line                                                        \
		__attribute__((section("dmprof_roots"), used,                                      \
			       aligned(16))) = { (void *)&(variable), sizeof(variable) }
#define TABLE_ROOT_AT(variable, line) TABLE_ROOT_NAMED(variable, line)

/*
 * Follows each variable that points to what arena_take() gave, or that refers to a table's records.
 * tables_release() zeroes it, so zero must mean empty.
 */
#define TABLE_ROOT(variable) TABLE_ROOT_AT(variable, __LINE__)
