/* Tells which well-known allocators a binary holds, even if it is stripped. */
#pragma once

#include "format/allocators.h"

#include <stdbool.h>

typedef struct {
	unsigned families; /* A bit for each family_id. */
	bool is_stripped;  /* It lacks the symbols by which they could be hooked. */
	/* The variable that configures its jemalloc, if that can write profiles; or NULL. */
	const char *profile_variable;
} built_in_allocators;

/*
 * Searches the file at a path that a run names, once for each path. The result is all zeros if the
 * file cannot be read.
 */
built_in_allocators built_in_search(const char *named_by, const char *path);

/* Returns the family that a function which maps memory is of, or FAMILY_COUNT. */
family_id built_in_family_of_function(const char *function);

/*
 * Returns the family that gives its mappings this path, as in "[anon:mimalloc]"; or FAMILY_COUNT.
 */
family_id built_in_family_of_mapping(const char *path);
