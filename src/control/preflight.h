/* Looks at a program before it is run, for what would keep the runtime out of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Returns false, with the reason, for a program that the library cannot be loaded into. A program
 * that cannot be found or read passes, so that exec gives the usual error for it.
 */
bool preflight_check(const char *program, const char *library, GError **error);
