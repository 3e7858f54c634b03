/* record --jit: makes node or Java keep its frames unwindable, and write their names down. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Replaces a command with one that has the runtime's flags after its first word. Fails with
 * ERROR_USAGE if that word is neither node nor java.
 */
bool jit_add_flags(GStrv *arguments, GError **error);
