/* Suggests what a mistyped name was meant to be. */
#pragma once

#include <glib.h>

/*
 * Returns the few names that contain wanted or are a few edits from it, ignoring case, with the
 * nearest first. The array ends with NULL. The caller frees it, but not its strings.
 */
const char **nearest_names(const char *wanted, const char *const *names, size_t count);
