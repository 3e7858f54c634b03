/*
 * Gives each distinct record a small number, dense from zero. It takes 8 to 16 bytes for a record
 * besides the record itself, which is a quarter of what an index_map of its key would.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	GArray *all; /* By number. */
	/* The rest is private. */
	size_t key_bytes;
	uint32_t *slots; /* 1 more than a number, or 0. */
	unsigned slot_bits;
} record_table;

/*
 * Records are the same if their first key_bytes are. Those must have no padding, be a multiple of
 * 8, and never change.
 */
record_table record_table_new(size_t record_bytes, size_t key_bytes);
#define RECORD_TABLE_OF(type) record_table_new(sizeof(type), sizeof(type))
void record_table_clear(record_table *table);

/* Returns the record's number, and copies the record into the table if it is new. */
uint32_t record_table_intern(record_table *table, const void *record);
