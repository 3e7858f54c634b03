/* Suggests what a mistyped name was meant to be. */
#pragma once

#include <glib.h>

/*
 * The few of names that hold wanted or are a few edits from it, ignoring case; the nearest first.
 * The result ends with NULL, and borrows its strings.
 */
const char **nearest_names(const char *wanted, const char *const *names, size_t count);
