/* Recognizes memory that the loader and glibc map without passing any hook, by what it holds. */
#pragma once

#include "capture/survey.h"

/* Claims each loaded ELF file, with its bss. */
void recognize_binaries(survey *view);

/* Claims glibc's thread arenas, and the thread stacks that nobody has claimed. */
void recognize_arenas_and_stacks(survey *view);

/*
 * Looks at unclaimed anonymous memory for the blocks that glibc maps one by one. Returns the first
 * stretch from start: such blocks as KIND_ALLOCATOR, or what precedes them as KIND_UNKNOWN.
 * Sets *vanished if the stretch has been unmapped since the survey began.
 */
claim recognize_mapped_blocks(survey *view, uintptr_t start, uintptr_t end, bool *vanished);
