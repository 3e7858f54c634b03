/*
 * Follows allocating lines from one build to the next, where edits have shifted them or the source
 * folder is another. Within each function of a file of the same name, as many old lines as can be
 * are paired with new ones, in order; where there is a choice, those of like size.
 */
#pragma once

#include "ledger/dimension.h"
#include "ledger/profile.h"

/* The frame that a dimension describes, and its PATH:LINE. Both are NULL where there is none. */
typedef struct {
	owner_frame at;
	const char *source;
} code_place;

/* Returns an entry's caller for the caller dimensions, and its owner for any other. */
code_place code_place_of(dimension by, const memory_ledger *ledger, const ledger_entry *entry);

typedef struct moved_lines moved_lines;

/* Pairs the lines that two ledgers have in this dimension. */
moved_lines *moved_lines_new(dimension by, const memory_ledger *before, const memory_ledger *after);
void moved_lines_free(moved_lines *moved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(moved_lines, moved_lines_free)

/*
 * Takes a place in before, which must have a source. Returns the PATH:LINE that it
 * was paired with in after, or its own if it has no partner.
 */
const char *moved_lines_find(const moved_lines *moved, code_place place);
