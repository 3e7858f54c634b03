/*
 * Gives each distinct record a small number, dense from zero. Records must have no padding, and a
 * size that is a multiple of 8 bytes.
 */
#pragma once

#include "base/index_map.h"

typedef struct {
	GArray *all;
	index_map numbers; /* By a hash of the record; one that is taken gives way to the next. */
} page_records;

page_records page_records_new(size_t record_size_bytes);
void page_records_clear(page_records *table);

/* Returns the record's number, and copies the record into the table if it is new. */
uint32_t page_records_intern(page_records *table, const void *record);
