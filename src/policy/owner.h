/*
 * Finds a stack's owner frame, to which its memory is charged: the innermost frame that is not an
 * allocation wrapper. If that frame has no name, the nearest named caller is chosen, provided that
 * every frame up to it is in the same module. If all frames are wrappers, the outermost named one
 * is chosen.
 *
 * An interpreter works on its script's behalf, so its native frames count as wrappers wherever a
 * script frame lies further out. A script frame is a wrapper only if the user hides it.
 */
#pragma once

#include "policy/frame_list.h"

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

/* Like owners_new(), but reads the list from memory. path is used only in messages. */
owners *owners_parse(const char *path, const char *text, size_t size_bytes, const symbol *frames,
		     size_t frame_count, GError **error);

/* Makes these frames wrappers too. Call it before owners_find. The list is borrowed. */
void owners_hide(owners *finder, frame_list *hidden);

/* Tells whether a frame of a stack is made up, a wrapper, or a part of its script's interpreter. */
bool owners_pass_over(owners *finder, const uint32_t *stack, uint32_t depth, owner_frame at);

/* Returns the owner of a stack, which is given as indexes into the symbols, innermost first. */
owner_frame owners_find(owners *finder, const uint32_t *stack, uint32_t depth);
