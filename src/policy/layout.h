/*
 * What a run's own frames show about where its third-party code is. It covers what no list of
 * names can: environments in any folder, generated code, and crates that were linked in.
 */
#pragma once

#include "policy/frame_list.h"

typedef struct program_layout program_layout;

/* Looks at the symbols of a run's distinct addresses. libraries lists what is not the user's. */
program_layout *layout_new(frame_list *libraries, const symbol *frames, size_t frame_count);
void layout_free(program_layout *layout);

/* Tells whether the layout shows that a frame of this address is not the user's own. */
bool layout_is_foreign(const program_layout *layout, const symbol *address,
		       const source_frame *frame);
