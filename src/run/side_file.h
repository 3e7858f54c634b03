/* The frame that .names, .stacks and .events files share: a header, then lines led by a word. */
#pragma once

#include "base/cursor.h"

/* at is past the first word. Lines whose word has no reader are skipped. */
typedef struct {
	const char *word;
	bool (*read)(void *target, cursor *at, GError **error);
} side_file_reader;

typedef struct {
	const char *header;              /* Without the version. */
	const side_file_reader *readers; /* Ends with a NULL word. */
	bool has_no_end_line;
	bool is_growing; /* So a last line with no line break is not yet whole. */
} side_file_format;

bool side_file_parse(const side_file_format *format, void *target, cursor at, GError **error);
