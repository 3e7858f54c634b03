/*
 * Side files only add to the earlier ones, so those of a dump that is removed join the next dump's.
 * A merged .names or .stacks file is a row of whole files, each after a line "# part NUMBER". A
 * reader passes over the parts that it has already, so it does no harm if their files still exist.
 */
#pragma once

#include "run/process/process.h"

/* The empty file PREFIX.thinned says that gaps in a run's numbers are meant. */
#define THINNED_SUFFIX ".thinned"

bool merged_run_is_thinned(const process *found);

/* Returns what a side file holds of the dumps from first_number on. */
GBytes *merged_parts_from(GBytes *contents, uint64_t first_number);

/* Returns the parts of a merged side file up to last_number. Any other file has none. */
GBytes *merged_parts_until(GBytes *contents, uint64_t last_number);

/* Moves the side files with all but the last of these rising numbers into those of the last. */
bool merged_join(const process *found, const uint64_t *numbers, size_t count, GError **error);
