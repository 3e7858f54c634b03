/*
 * A data file that lists frames, such as wrappers.txt. Each line is "function", "source" or
 * "module", and then a pattern that must match the whole of that name.
 */
#pragma once

#include "symbols/symbols.h"

#include <glib.h>
#include <stdbool.h>

typedef enum {
	FRAME_FUNCTION,
	FRAME_SOURCE,
	FRAME_MODULE,
	FRAME_KEY_COUNT,
} frame_key;

typedef struct frame_list frame_list;

/* Reads a list from memory. path is used only in messages. */
frame_list *frame_list_parse(const char *path, const char *text, size_t size_bytes, GError **error);
frame_list *frame_list_load(const char *path, GError **error);

/*
 * Makes a list of the frames whose name contains a match of one regular expression, under any key.
 * Messages call it origin.
 */
frame_list *frame_list_from_search(const char *origin, const char *expression, GError **error);

void frame_list_free(frame_list *list);

/* Tells whether a line with this key matches name, which may be NULL. Answers are remembered. */
bool frame_list_has(frame_list *list, frame_key key, const char *name);

/* Tells whether a frame of this address has a function, source or module that is listed. */
bool frame_list_has_frame(frame_list *list, const symbol *address, const source_frame *frame);
