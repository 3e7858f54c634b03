/*
 * Finds a stack's owner frame: the innermost one that is not an allocation wrapper. An unnamed
 * frame gives way to a named caller, if the stack stays in its module until then. Where all frames
 * are wrappers, the outermost named one owns.
 */
#pragma once

#include "symbols/symbols.h"

typedef struct {
	const symbol *address;     /* NULL if the stack has no frame that is not made up. */
	const source_frame *frame; /* One of address->frames. */
	uint32_t depth;            /* The place of address in the stack. */
} owner_frame;

typedef struct owners owners;

/* Reads the list of wrappers at path. Borrows frames, the symbol for each distinct address. */
owners *owners_new(const char *path, const symbol *frames, size_t frame_count, GError **error);
void owners_free(owners *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owners, owners_free)

/* The same from memory. path is for messages only. */
owners *owners_parse(const char *path, const char *text, size_t size_bytes, const symbol *frames,
		     size_t frame_count, GError **error);

/* stack holds indexes into the symbols, innermost first. */
owner_frame owners_find(owners *finder, const uint32_t *stack, uint32_t depth);
