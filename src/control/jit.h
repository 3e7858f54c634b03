/* record --jit: makes node or Java keep its frames unwindable, and write their names down. */
#pragma once

#include <glib.h>

/*
 * Gives the flags to the runtime that a command is, after its first word or in our environment.
 * Any other command is taken for a launcher, which may start any runtime.
 */
void jit_add_flags(GStrv *arguments);
