#include "base/record_table.h"

#include <stdbool.h>
#include <string.h>

enum {
	FIRST_SLOT_BITS = 6
};

record_table record_table_new(size_t record_bytes, size_t key_bytes)
{
	g_assert(key_bytes % sizeof(uint64_t) == 0);
	return (record_table){ g_array_new(FALSE, FALSE, record_bytes), key_bytes,
			       g_new0(uint32_t, 1 << FIRST_SLOT_BITS), FIRST_SLOT_BITS };
}

void record_table_clear(record_table *table)
{
	g_array_unref(table->all);
	g_free(table->slots);
}

static size_t home_of(const record_table *table, const char *record)
{
	uint64_t hash = 0, word;
	for (size_t at = 0; at < table->key_bytes; at += sizeof(word)) {
		memcpy(&word, record + at, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - table->slot_bits);
}

static size_t next_place(const record_table *table, size_t place)
{
	return (place + 1) & (((size_t)1 << table->slot_bits) - 1);
}

static void grow(record_table *table, size_t record_bytes)
{
	g_free(table->slots);
	table->slots = g_new0(uint32_t, (size_t)1 << ++table->slot_bits);
	for (uint32_t number = 0; number < table->all->len; number++) {
		size_t place = home_of(table, table->all->data + number * record_bytes);
		while (table->slots[place])
			place = next_place(table, place);
		table->slots[place] = number + 1;
	}
}

/* Keys are a few words long, for which a call of memcmp costs more than the comparison. */
static bool has_same_key(const record_table *table, const char *first, const char *second)
{
	for (size_t at = 0; at < table->key_bytes; at += sizeof(uint64_t))
		if (memcmp(first + at, second + at, sizeof(uint64_t)) != 0)
			return false;
	return true;
}

uint32_t record_table_intern(record_table *table, const void *record)
{
	size_t record_bytes = g_array_get_element_size(table->all);
	if (table->all->len >> (table->slot_bits - 1))
		grow(table, record_bytes);
	size_t place = home_of(table, record);
	for (; table->slots[place]; place = next_place(table, place)) {
		uint32_t number = table->slots[place] - 1;
		if (has_same_key(table, table->all->data + number * record_bytes, record))
			return number;
	}
	g_array_append_vals(table->all, record, 1);
	table->slots[place] = table->all->len;
	return table->all->len - 1;
}
