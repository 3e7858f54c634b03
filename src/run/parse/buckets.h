/*
 * A run's buckets, read from its .buckets files. A bucket is one call stack that allocated or
 * mapped memory. Files name it by its id, and the analyzer by its index in this table.
 */
#pragma once

#include "base/cursor.h"
#include "base/index_map.h"

#define BUCKET_DEPTH_LIMIT 8192

typedef struct {
	uint64_t id;
	const char *mangled_type; /* NULL unless the bucket is typed. */
	uint32_t first_frame;     /* See buckets_stack. */
	uint32_t depth;
} bucket;

typedef struct {
	GArray *all;       /* Of bucket. A bucket's index is its place here. */
	GArray *addresses; /* Of uint64_t, each distinct. */
	GArray *frames;    /* Of uint32_t: indexes into addresses. */
	/* A byte for each bucket, kept apart so that it stays in the CPU's cache. */
	GByteArray *is_mmap;
	index_map by_id, by_address;
	GStringChunk *types;
} buckets;

buckets *buckets_new(void);
void buckets_free(buckets *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(buckets, buckets_free)

/* Adds the buckets of one file. An id that is given again takes the later stack. */
bool buckets_parse(buckets *table, cursor at, GError **error);

/*
 * Reads the next address of a stack that has depth frames so far. Fails if the stack is too deep.
 */
static inline bool buckets_read_frame(cursor *at, size_t depth, uint64_t *address, GError **error)
{
	if (depth < BUCKET_DEPTH_LIMIT)
		return cursor_read_hexadecimal(at, "an address", address, error);
	cursor_fail(at, error, "the stack is deeper than the limit of %d frames",
		    BUCKET_DEPTH_LIMIT);
	return false;
}

/*
 * Adds a bucket and returns its index. addresses is copied, and has the innermost frame first.
 * depth must not exceed BUCKET_DEPTH_LIMIT. A bucket that the table has already keeps its index.
 */
uint32_t buckets_add(buckets *table, uint64_t id, bool is_mmap, const uint64_t *addresses,
		     size_t depth);

/* Returns the index of the bucket with this id, or INDEX_NONE. */
static inline uint32_t buckets_find(const buckets *table, uint64_t id)
{
	return index_map_get(&table->by_id, id);
}

/* Returns the bucket at an index. The pointer is valid until a bucket is added. */
static inline const bucket *buckets_get(const buckets *table, uint32_t index)
{
	return &g_array_index(table->all, bucket, index);
}

/* Tells whether the bucket at an index made mappings, as opposed to heap blocks. */
static inline bool buckets_is_mmap(const buckets *table, uint32_t index)
{
	return table->is_mmap->data[index];
}

/* Returns the bucket's frames, innermost first, as indexes into the table's addresses. */
static inline const uint32_t *buckets_stack(const buckets *table, const bucket *stack)
{
	return &g_array_index(table->frames, uint32_t, stack->first_frame);
}
