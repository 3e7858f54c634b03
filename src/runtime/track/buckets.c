#include "runtime/track/buckets.h"

#include "capture/sys/arena.h"
#include "format/format.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/this_thread.h"

enum {
	FIRST_REVIEW_NODES = 1 << 14
};

enum {
	MISSES_BEFORE_LARGE_CACHE = 2 * LARGE_BUCKET_CACHE_ENTRIES,
	LARGE_CACHE_LIMIT = 32
};

static _Atomic unsigned large_cache_count;
TABLE_ROOT(large_cache_count);

table bucket_table;
TABLE_ROOT(bucket_table);
uint32_t bucket_last_inherited;
TABLE_ROOT(bucket_last_inherited);

bool buckets_start(void)
{
	while (table_last(&bucket_table) < FORMAT_BUCKET_PROFILER)
		if (!table_add(&bucket_table, sizeof(bucket_record)))
			return false;
	return true;
}

/* New stacks can come faster than the helper looks, and there may be no helper. */
static void ask_for_review(void)
{
	uint32_t review_at = LOAD(stack_tree.review_at) ?: FIRST_REVIEW_NODES;
	if (UNLIKELY(table_last(&stack_nodes) >= review_at) && process.phase == PHASE_RECORDING &&
	    !this_thread.is_helper)
		request_send(&(request){ .type = REQUEST_GROWTH });
}

uint32_t bucket_add(uint32_t node, uint32_t holder, bucket_tag tag, uint32_t number)
{
	ask_for_review();
	uint32_t added = table_add(&bucket_table, sizeof(bucket_record));
	if (!added)
		return 0;
	bucket_at(added)->tag = tag;
	STORE(bucket_at(added)->node, node);
	return atomic_compare_exchange_strong(&node_at(holder)->bucket, &number, added) ? added
											: number;
}

static void replace(bucket_cache_entry *entry, uint64_t key, uint32_t number)
{
	/* Emptied first, so that a dump meanwhile counts too few rather than twice. */
	uint32_t old = LOAD(entry->bucket), blocks = LOAD(entry->blocks);
	uint64_t bytes = LOAD(entry->bytes), temporary = LOAD(entry->temporary);
	STORE(entry->blocks, 0);
	STORE(entry->bytes, 0);
	STORE(entry->temporary, 0);
	STORE(entry->bucket, number);
	entry->key = key;
	if (blocks) {
		bucket_at(old)->blocks += blocks;
		bucket_at(old)->bytes += bytes;
	}
	if (temporary)
		bucket_at(old)->temporary += temporary;
}

void bucket_cache_prepare(bucket_cache *cache)
{
	if (cache->entries)
		return;
	cache->entries = cache->small;
	cache->mask = BUCKET_CACHE_ENTRIES - 1;
}

/* The small table keeps the counts that it has. */
static void enlarge(bucket_cache *cache)
{
	if (LOAD(cache->large) || large_cache_count++ >= LARGE_CACHE_LIMIT)
		return;
	bucket_cache_entry *large = arena_take(LARGE_BUCKET_CACHE_ENTRIES * sizeof(*large));
	if (!large)
		return;
	STORE(cache->large, large);
	cache->entries = large;
	atomic_signal_fence(memory_order_seq_cst); /* Another thread may fork at any moment. */
	cache->mask = LARGE_BUCKET_CACHE_ENTRIES - 1;
}

bucket_cache_entry *bucket_cache_put(bucket_cache *cache, uint64_t key, uint32_t number)
{
	bucket_cache_entry *entry = bucket_cache_find(cache, key);
	/* A stack that was never seen before would have missed in any cache. */
	if (number < table_last(&bucket_table) && entry->key != key &&
	    ++cache->misses == MISSES_BEFORE_LARGE_CACHE) {
		enlarge(cache);
		entry = bucket_cache_find(cache, key);
	}
	replace(entry, key, number);
	return entry;
}

void bucket_cache_each(bucket_cache *cache, void (*visit)(bucket_cache_entry *entry))
{
	for (size_t i = 0; i < BUCKET_CACHE_ENTRIES; i++)
		visit(&cache->small[i]);
	bucket_cache_entry *large = LOAD(cache->large);
	for (size_t i = 0; large && i < LARGE_BUCKET_CACHE_ENTRIES; i++)
		visit(&large[i]);
}

bucket_cache_entry *bucket_cache_add(bucket_cache *cache, uint32_t number, uint64_t size_bytes)
{
	bucket_cache_entry *entry = bucket_cache_find(cache, number);
	if (!bucket_cache_is_hit(entry, number))
		entry = bucket_cache_put(cache, number, number);
	bucket_cache_count(entry, size_bytes);
	return entry;
}
