/* Gives each distinct record a small number, dense from zero. Records must have no padding. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	GArray *all;
	GHashTable *numbers;
} page_records;

page_records page_records_new(size_t record_size_bytes);
void page_records_clear(page_records *table);

/* Returns the record's number, and copies the record into the table if it is new. */
uint32_t page_records_intern(page_records *table, const void *record);
