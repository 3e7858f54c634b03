/* Reads the "Key: value" lines of a dump's META section and of a .status file into a struct. */
#pragma once

#include "base/cursor.h"

typedef enum {
	FIELD_NUMBER,  /* A uint64_t. */
	FIELD_SIZE,    /* A uint64_t that counts bytes. */
	FIELD_SECONDS, /* A double. */
	FIELD_TEXT,    /* A char *, which the struct owns. */
} field_type;

typedef struct {
	const char *key; /* With its colon. A table of fields ends with a NULL key. */
	field_type type;
	size_t offset; /* Where the value goes in the struct. */
} field_layout;

/* Returns the table's field with this key, or NULL. */
const field_layout *field_find(const field_layout *table, slice key);

/* Reads the value that follows a field's key, and stores it in record. */
bool field_read(cursor *at, const field_layout *field, void *record, GError **error);

/* Parses a decimal number of seconds, with or without a fraction. Returns false if it is none. */
bool field_parse_seconds(slice text, double *seconds);
