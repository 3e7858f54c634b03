/* A run's stacks, from its .buckets files. */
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
	GByteArray
		*is_mmap; /* By index. Apart, so that it stays in the cache while rows stream by. */
	index_map by_id, by_address;
	GStringChunk *types;
} buckets;

buckets *buckets_new(void);
void buckets_free(buckets *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(buckets, buckets_free)

/* Adds the buckets of one file. An id that is given again takes the later stack. */
bool buckets_parse(buckets *table, cursor at, GError **error);

/* Takes the address of a stack that has depth frames so far, unless that is the limit. */
static inline bool buckets_read_frame(cursor *at, size_t depth, uint64_t *address, GError **error)
{
	if (depth < BUCKET_DEPTH_LIMIT)
		return cursor_read_hexadecimal(at, "an address", address, error);
	cursor_fail(at, error, "the stack is deeper than the limit of %d frames",
		    BUCKET_DEPTH_LIMIT);
	return false;
}

/* Copies addresses, innermost first; depth is at most the limit. Returns the bucket's index. */
uint32_t buckets_add(buckets *table, uint64_t id, bool is_mmap, const uint64_t *addresses,
		     size_t depth);

/* The index of the bucket with this id, or INDEX_NONE. */
static inline uint32_t buckets_find(const buckets *table, uint64_t id)
{
	return index_map_get(&table->by_id, id);
}

static inline const bucket *buckets_get(const buckets *table, uint32_t index)
{
	return &g_array_index(table->all, bucket, index);
}

static inline bool buckets_is_mmap(const buckets *table, uint32_t index)
{
	return table->is_mmap->data[index];
}

/* The bucket's depth frames, innermost first, as indexes into addresses. */
static inline const uint32_t *buckets_stack(const buckets *table, const bucket *stack)
{
	return &g_array_index(table->frames, uint32_t, stack->first_frame);
}
