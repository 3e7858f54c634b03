/* Looks at a program before it is run, for what would keep the runtime out of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails for a program that cannot be recorded. One that cannot be found or read passes. */
bool preflight_check(const char *program, const char *library, GError **error);
