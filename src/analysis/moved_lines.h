/*
 * Follows allocating lines from one build to the next, where edits have shifted them or the source
 * folder is another. Within each function of a file of the same name, as many old lines as can be
 * are paired with new ones, in order; where there is a choice, those of like size.
 */
#pragma once

#include "ledger/profile.h"

typedef struct moved_lines moved_lines;

/* Pairs the allocating lines of two ledgers. */
moved_lines *moved_lines_new(const memory_ledger *before, const memory_ledger *after);
void moved_lines_free(moved_lines *moved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(moved_lines, moved_lines_free)

/*
 * Takes the facts of a bucket in before, which must have a source. Returns the PATH:LINE that it
 * was paired with in after, or its own if it has no partner.
 */
const char *moved_lines_find(const moved_lines *moved, const bucket_facts *facts);
