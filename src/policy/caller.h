/* Finds a stack's caller: the innermost frame, from its owner outwards, in the user's own code. */
#pragma once

#include "policy/owner.h"

typedef struct callers callers;

/*
 * The user's code is all that the list at libraries_path does not name. If own_expression is not
 * NULL, it is instead the frames whose source or module contains a match of that. Borrows frames,
 * the symbol for each distinct address.
 */
callers *callers_new(const char *libraries_path, const char *own_expression, const symbol *frames,
		     size_t frame_count, GError **error);
void callers_free(callers *finder);

/* Takes these frames out of the user's code. Call it before callers_find. The list is borrowed. */
void callers_hide(callers *finder, frame_list *hidden);

/* Returns the caller in the stack that has this owner. Its address is NULL if there is none. */
owner_frame callers_find(callers *finder, const uint32_t *stack, uint32_t depth, owner_frame owner);
