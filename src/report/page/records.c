#include "report/page/records.h"

#include <string.h>

page_records page_records_new(size_t record_size_bytes)
{
	g_assert(record_size_bytes % sizeof(uint64_t) == 0);
	return (page_records){ .all = g_array_new(FALSE, FALSE, record_size_bytes) };
}

void page_records_clear(page_records *table)
{
	g_array_unref(table->all);
	index_map_clear(&table->numbers);
}

static uint64_t hash_record(const char *record, size_t size_bytes)
{
	uint64_t hash = 0, word;
	for (size_t at = 0; at < size_bytes; at += sizeof(word)) {
		memcpy(&word, record + at, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

uint32_t page_records_intern(page_records *table, const void *record)
{
	size_t size_bytes = g_array_get_element_size(table->all);
	uint64_t key = hash_record(record, size_bytes);
	for (uint32_t number; (number = index_map_get(&table->numbers, key)) != INDEX_NONE; key++)
		if (memcmp(table->all->data + number * size_bytes, record, size_bytes) == 0)
			return number;
	index_map_set(&table->numbers, key, table->all->len);
	g_array_append_vals(table->all, record, 1);
	return table->all->len - 1;
}
