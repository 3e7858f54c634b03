/*
 * Parses the layout that .names, .stacks and .events files share: a header with a version, and then
 * lines whose first word says what they hold.
 */
#pragma once

#include "base/cursor.h"

/* read is called with at past the first word. Lines whose word has no reader are skipped. */
typedef struct {
	const char *word;
	bool (*read)(void *target, cursor *at, GError **error);
} side_file_reader;

typedef struct {
	const char *header;              /* Without the version. */
	const side_file_reader *readers; /* Ends with a NULL word. */
	bool has_no_end_line;
	bool is_packed;  /* It may have the version that added packed lines. */
	bool is_growing; /* It may be being written, so an unterminated line is ignored. */
} side_file_format;

/*
 * Checks the header, and passes each line and target to the reader for its first word. Fails if a
 * reader does, if the version is too new, or if the end line is missing.
 */
bool side_file_parse(const side_file_format *format, void *target, cursor at, GError **error);
