#include "runtime/track/buckets.h"

#include "format/format.h"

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

uint32_t bucket_add(uint32_t node, uint32_t holder, bucket_tag tag, uint32_t number)
{
	uint32_t added = table_add(&bucket_table, sizeof(bucket_record));
	if (!added)
		return 0;
	bucket_at(added)->tag = tag;
	STORE(bucket_at(added)->node, node);
	return atomic_compare_exchange_strong(&node_at(holder)->bucket, &number, added) ? added
											: number;
}

void bucket_cache_replace(bucket_cache_entry *entry, uint64_t key, uint32_t number)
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

bucket_cache_entry *bucket_cache_add(bucket_cache_entry cache[BUCKET_CACHE_ENTRIES],
				     uint32_t number, uint64_t size_bytes)
{
	bucket_cache_entry *entry = bucket_cache_find(cache, number);
	if (!bucket_cache_is_hit(entry, number))
		bucket_cache_replace(entry, number, number);
	bucket_cache_count(entry, size_bytes);
	return entry;
}
