/*
 * A bucket is what allocations are counted under: a stack together with a tag. Its number is the
 * one that a dump shows. Any thread may look buckets up, and add them, without a lock.
 */
#pragma once

#include "runtime/unwind/stack_tree.h"

typedef enum {
	BUCKET_MALLOC,
	BUCKET_MMAP,
	BUCKET_POOL
} bucket_type;

/*
 * Tells apart the buckets of one stack: by the open span, the pool's label, the sampling rate and
 * the bucket_type. All zero means an exactly recorded malloc outside any span.
 */
typedef union {
	struct {
		uint64_t context : 24, pool : 24, rate : 8, type : 7;
	};
	uint64_t bits;
} bucket_tag;

typedef struct {
	_Atomic uint32_t node;
	uint32_t row; /* Its row in the dump being taken. It is stale unless that row names it. */
	bucket_tag tag;
	/*
	 * All that was ever allocated, less what is still in the threads' caches. A sampled bucket
	 * counts in the fixed-point units of sampler.h.
	 */
	_Atomic uint64_t blocks, bytes, temporary;
	/* What the run's files have of it. Only runtime/dump/side_files.c uses these. */
	struct {
		uint64_t sum; /* Of its three totals, as they were last written. */
		/* Its place among the caches' counts; stale unless that names it. */
		uint32_t cached;
		/* The attempt at a dump that last changed it, and its marks before that. */
		uint32_t attempt : 22, marks : 5, earlier_marks : 5;
	} dumped;
} bucket_record;

/*
 * Each thread has a cache from keys to buckets, in which it also counts its own allocations. So a
 * repeated allocation neither searches the tree nor writes to a cache line that threads share.
 */
typedef struct {
	uint64_t key;
	_Atomic uint32_t bucket;
	_Atomic uint16_t blocks, temporary;
	_Atomic uint64_t bytes;
} bucket_cache_entry;

enum {
	BUCKET_CACHE_ENTRIES = 1024,
	LARGE_BUCKET_CACHE_ENTRIES = 16384
};

/* A request loop has more stacks than the small table holds, so a busy thread gets a large one. */
typedef struct {
	bucket_cache_entry *entries; /* The table in use. */
	uint32_t mask, misses;
	bucket_cache_entry *_Atomic large; /* Or NULL. */
	bucket_cache_entry small[BUCKET_CACHE_ENTRIES];
} bucket_cache;

extern INTERNAL table bucket_table;

/*
 * In the child of a process that had other threads, the last bucket that it inherited; otherwise 0.
 * Those buckets get no new blocks, so that a scan can tell the blocks from before the fork.
 */
extern INTERNAL uint32_t bucket_last_inherited;

/* Reserves the numbers of the buckets that every run has. Returns false if memory ran out. */
bool buckets_start(void);

static inline bucket_record *bucket_at(uint32_t number)
{
	return table_at(&bucket_table, number, sizeof(bucket_record));
}

/* A number that a hook holds across a slow call may be from before tables_release(). */
static inline bool bucket_exists(uint32_t number)
{
	return number && number <= table_last(&bucket_table);
}

/* The slow path of bucket_of(). holder is the node that the bucket hangs on, in place of number. */
uint32_t bucket_add(uint32_t node, uint32_t holder, bucket_tag tag, uint32_t number);

/* Returns the bucket for a stack and a tag, which it adds if need be; or 0 if memory ran out. */
static ALWAYS_INLINE uint32_t bucket_of(uint32_t node, bucket_tag tag)
{
	uint32_t holder = node;
	if (tag.bits) {
		/* A tagged bucket hangs on a node of its own, below the stack's. */
		holder = node_child(node, tag.bits | NODE_IS_TAG);
		if (UNLIKELY(holder == NODE_CUT))
			holder = node_child(node = NODE_CUT, tag.bits | NODE_IS_TAG);
		if (UNLIKELY(holder == NODE_CUT))
			return 0;
	}
	uint32_t number = LOAD(node_at(holder)->bucket);
	return number > bucket_last_inherited ? number : bucket_add(node, holder, tag, number);
}

/* Call it before a cache's first use. Later calls do nothing. */
void bucket_cache_prepare(bucket_cache *cache);

/*
 * Returns the entry that has the key or, if there is none, the entry that the key should replace.
 */
static inline bucket_cache_entry *bucket_cache_find(bucket_cache *cache, uint64_t key)
{
	bucket_cache_entry *first = &cache->entries[key & cache->mask];
	if (LIKELY(first->key == key))
		return first;
	bucket_cache_entry *second = &cache->entries[key >> 32 & cache->mask];
	return second->key == key || LOAD(second->blocks) < LOAD(first->blocks) ? second : first;
}

/* Whether an entry has the key, and can count another block. If not, put the key in first. */
static inline bool bucket_cache_is_hit(const bucket_cache_entry *entry, uint64_t key)
{
	return entry->key == key && LOAD(entry->blocks) < UINT16_MAX;
}

/* Returns a fresh entry for a key that was no hit. What it replaces goes to its bucket's totals. */
bucket_cache_entry *bucket_cache_put(bucket_cache *cache, uint64_t key, uint32_t number);

/* Calls visit with every entry, used or not. The cache may be another thread's. */
void bucket_cache_each(bucket_cache *cache, void (*visit)(bucket_cache_entry *entry));

/* Counts one allocation in an entry. */
static inline void bucket_cache_count(bucket_cache_entry *entry, uint64_t size_bytes)
{
	BUMP(entry->blocks, 1);
	BUMP(entry->bytes, size_bytes);
}

/*
 * Counts one allocation for a bucket whose number is already known, with that number as its key.
 * Returns the entry that it is counted in.
 */
bucket_cache_entry *bucket_cache_add(bucket_cache *cache, uint32_t number, uint64_t size_bytes);
